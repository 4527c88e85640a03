//! Which rows a list shows.

use super::{Facets, Health};
use crate::{
    error::{Error, Result},
    resources::selector::Selector,
};

const MAX_WORDS: usize = 10;
const MAX_SELECTOR_BYTES: usize = 4096;

/// Empty fields match everything.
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
    pub words: Vec<String>,
}

impl Filter {
    /// The part of a filter that has a syntax. Errors name the request's field.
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
        let health: std::collections::BTreeSet<Health> =
            health.split_terminator(',').map(named).collect::<Result<_>>()?;
        Ok(Self {
            labels: label_selector.parse().map_err(|problem| Error::invalid("labelSelector", problem))?,
            health: health.into_iter().collect(),
            words,
            ..Self::default()
        })
    }

    pub fn matches(&self, row: &Facets) -> bool {
        let texts = [row.name, row.namespace, row.title, row.seed, row.provider, row.version, row.state];
        let version = self.version.trim_start_matches('v');
        is_wanted(&self.namespace, row.namespace)
            && is_wanted(&self.name, row.name)
            && is_wanted(&self.seed, row.seed)
            && is_wanted(&self.provider, row.provider)
            && (version.is_empty()
                || row
                    .version
                    .strip_prefix(version)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '+'])))
            && (self.health.is_empty() || self.health.contains(&row.health))
            && self.hibernated.is_none_or(|hibernated| hibernated == row.hibernated)
            && self.labels.selects(row.labels)
            && self.words.iter().all(|word| texts.iter().any(|text| contains(text, word)))
    }
}

pub fn is_wanted(wanted: &str, actual: &str) -> bool {
    wanted.is_empty() || wanted == actual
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
