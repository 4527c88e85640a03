//! Which rows a list shows.

use std::collections::BTreeSet;

use super::{facets::Facets, health::Health, wanted_versions::WantedVersions};
use crate::{
    error::{Error, Result},
    resources::selector::Selector,
    rules::attention::Level,
};

const MAX_WORDS: usize = 10;
const MAX_SELECTOR_BYTES: usize = 4096;

/// What a row must be like to be listed. Empty fields match everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub namespace: String,
    pub name: String,
    pub seed: String,
    pub labels: Selector,
    pub provider: String,
    pub version: Option<WantedVersions>,
    /// One of the row's pools must run such a version.
    pub pool_version: Option<WantedVersions>,
    pub health: BTreeSet<Health>,
    pub attention: BTreeSet<Level>,
    pub hibernated: Option<bool>,
    /// Each must occur in one of the row's texts, in any case.
    pub words: Vec<String>,
}

/// The parts of a filter that have a syntax, as a request gives them.
#[derive(Clone, Copy, Debug, Default)]
pub struct FilterText<'a> {
    pub label_selector: &'a str,
    pub version: &'a str,
    pub pool_version: &'a str,
    pub health: &'a str,
    pub attention: &'a str,
    pub text: &'a str,
}

impl Filter {
    /// Reads those parts. Errors name the request's field.
    pub fn parse(given: FilterText<'_>) -> Result<Self> {
        if given.label_selector.len() > MAX_SELECTOR_BYTES {
            return Err(Error::invalid("labelSelector", format!("must have at most {MAX_SELECTOR_BYTES} bytes")));
        }
        let words: Vec<String> = given.text.split_whitespace().take(MAX_WORDS + 1).map(str::to_owned).collect();
        if words.len() > MAX_WORDS {
            return Err(Error::invalid("text", format!("must have at most {MAX_WORDS} words")));
        }
        let health = |name: &str| {
            (Health::ALL.into_iter().find(|health| health.name().eq_ignore_ascii_case(name.trim())))
                .ok_or_else(|| Error::invalid("health", "must be healthy, progressing, unknown or unhealthy"))
        };
        let level = |name: &str| {
            name.trim()
                .parse()
                .map_err(|_| Error::invalid("attention", "must be ok, working, stuck, failing or unknown"))
        };
        Ok(Self {
            labels: given.label_selector.parse().map_err(|problem| Error::invalid("labelSelector", problem))?,
            version: WantedVersions::parse("version", given.version)?,
            pool_version: WantedVersions::parse("poolVersion", given.pool_version)?,
            health: given.health.split_terminator(',').map(health).collect::<Result<_>>()?,
            attention: given.attention.split_terminator(',').map(level).collect::<Result<_>>()?,
            words,
            ..Self::default()
        })
    }

    /// Whether every row matches.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether [`Self::matches`] reads a row's attention.
    pub fn needs_attention(&self) -> bool {
        !self.attention.is_empty() || !self.words.is_empty()
    }

    /// Whether the row passes every part of the filter.
    pub fn matches(&self, row: &Facets) -> bool {
        self.matches_but_for_words(row) && self.is_found_in(row)
    }

    /// Whether the row passes every part of the filter other than the search.
    pub fn matches_but_for_words(&self, row: &Facets) -> bool {
        let runs_on_a_pool = |wanted: &WantedVersions| {
            row.pools.iter().any(|pool| wanted.include(pool.kubernetes.version.as_deref().unwrap_or(row.version)))
        };
        is_wanted(&self.namespace, row.namespace)
            && is_wanted(&self.name, row.name)
            && is_wanted(&self.seed, row.seed)
            && is_wanted(&self.provider, row.provider)
            && self.version.as_ref().is_none_or(|wanted| wanted.include(row.version))
            && self.pool_version.as_ref().is_none_or(runs_on_a_pool)
            && (self.health.is_empty() || self.health.contains(&row.health))
            && (self.attention.is_empty() || row.attention.is_some_and(|it| self.attention.contains(&it.level)))
            && self.hibernated.is_none_or(|hibernated| hibernated == row.hibernated)
            && self.labels.selects(row.labels)
    }

    /// Whether the row shows each word of the search.
    pub fn is_found_in(&self, row: &Facets) -> bool {
        self.words.iter().all(|word| shows(row, word))
    }
}

/// Whether the word is in anything that the row shows. `NAMESPACE/NAME` matches those two.
fn shows(row: &Facets, word: &str) -> bool {
    let cause = row.attention.map_or("", |attention| &attention.cause);
    let texts = [row.name, row.namespace, row.title, row.seed, row.provider, row.region, row.version, row.state, cause];
    // These match whole, since `healthy` is a part of `unhealthy`.
    let ratings = [row.health.name(), row.attention.map_or("", |attention| attention.level.name())];
    let is_key = |(namespace, name)| contains(row.namespace, namespace) && contains(row.name, name);
    texts.iter().any(|text| contains(text, word))
        || ratings.iter().any(|rating| rating.eq_ignore_ascii_case(word))
        || word.split_once('/').is_some_and(is_key)
}

/// Whether `actual` is the wanted value, or any will do because `wanted` is empty.
pub fn is_wanted(wanted: &str, actual: &str) -> bool {
    wanted.is_empty() || wanted == actual
}

fn contains(text: &str, word: &str) -> bool {
    word.is_empty() || text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{rules::fleet::facets, testing::view};

    #[test]
    fn a_version_matches_by_whole_numbers_and_text_by_every_word() {
        let shoot = view(
            json!({"metadata": {"name": "web-1"}, "spec": {"seedName": "eu", "kubernetes": {"version": "1.34.3"}}}),
        );
        for (version, text, matches) in
            [("1.34", "", true), ("v1.34.3", "", true), ("1.3", "", false), ("", "WEB eu", true), ("", "web us", false)]
        {
            let filter = Filter::parse(FilterText { version, text, ..FilterText::default() }).unwrap();
            assert_eq!(filter.matches(&facets::of_shoot(&shoot)), matches, "{version} {text}");
        }
    }
}
