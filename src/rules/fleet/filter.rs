//! Which rows a list shows.

use std::collections::BTreeSet;

use super::{facets::Facets, health::Health};
use crate::{
    error::{Error, Result},
    resources::selector::Selector,
};

const MAX_WORDS: usize = 10;
const MAX_SELECTOR_BYTES: usize = 4096;

/// What a row must be like to be listed. Empty fields match everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub namespace: String,
    pub name: String,
    pub seed: String,
    pub labels: Selector,
    pub provider: String,
    /// A whole version, or its first numbers.
    pub version: String,
    pub health: Vec<Health>,
    pub hibernated: Option<bool>,
    /// Each must occur in one of the row's texts, in any case.
    pub words: Vec<String>,
}

impl Filter {
    /// Reads the parts of a filter that have a syntax. Errors name the request's field.
    pub fn parse(label_selector: &str, health: &str, text: &str) -> Result<Self> {
        if label_selector.len() > MAX_SELECTOR_BYTES {
            return Err(Error::invalid("labelSelector", format!("must have at most {MAX_SELECTOR_BYTES} bytes")));
        }
        let words: Vec<String> = text.split_whitespace().take(MAX_WORDS + 1).map(str::to_owned).collect();
        if words.len() > MAX_WORDS {
            return Err(Error::invalid("text", format!("must have at most {MAX_WORDS} words")));
        }
        let named = |name: &str| {
            (Health::ALL.into_iter().find(|health| health.name().eq_ignore_ascii_case(name.trim())))
                .ok_or_else(|| Error::invalid("health", "must be healthy, progressing, unknown or unhealthy"))
        };
        let health: BTreeSet<Health> = health.split_terminator(',').map(named).collect::<Result<_>>()?;
        Ok(Self {
            labels: label_selector.parse().map_err(|problem| Error::invalid("labelSelector", problem))?,
            health: health.into_iter().collect(),
            words,
            ..Self::default()
        })
    }

    /// Whether the row passes every part of the filter.
    pub fn matches(&self, row: &Facets) -> bool {
        let texts = [row.name, row.namespace, row.title, row.seed, row.provider, row.version, row.state];
        is_wanted(&self.namespace, row.namespace)
            && is_wanted(&self.name, row.name)
            && is_wanted(&self.seed, row.seed)
            && is_wanted(&self.provider, row.provider)
            && is_wanted_version(&self.version, row.version)
            && (self.health.is_empty() || self.health.contains(&row.health))
            && self.hibernated.is_none_or(|hibernated| hibernated == row.hibernated)
            && self.labels.selects(row.labels)
            && self.words.iter().all(|word| texts.iter().any(|text| contains(text, word)))
    }
}

/// Whether `actual` is the wanted value, or any will do because `wanted` is empty.
pub fn is_wanted(wanted: &str, actual: &str) -> bool {
    wanted.is_empty() || wanted == actual
}

/// Whether `actual` starts with the whole numbers of `wanted`, so that `1.3` does not select 1.34.
fn is_wanted_version(wanted: &str, actual: &str) -> bool {
    let wanted = wanted.trim_start_matches('v');
    let ends_a_number = |rest: &str| rest.is_empty() || rest.starts_with(['.', '-', '+']);
    wanted.is_empty() || actual.strip_prefix(wanted).is_some_and(ends_a_number)
}

fn contains(text: &str, word: &str) -> bool {
    text.as_bytes().windows(word.len().max(1)).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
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
            let filter = Filter { version: version.into(), ..Filter::parse("", "", text).unwrap() };
            assert_eq!(filter.matches(&facets::of_shoot(&shoot)), matches, "{version} {text}");
        }
    }
}
