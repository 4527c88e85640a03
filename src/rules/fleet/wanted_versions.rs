//! The versions that a filter asks for.

use crate::{
    error::{Error, Result},
    rules::versions::{self, Constraint, Version},
};

const MAX_BYTES: usize = 500;

/// A list of versions, such as `1.33,1.34.1`, or a constraint, such as `>=1.33, <1.34.3`.
#[derive(Clone, Debug, PartialEq)]
pub enum WantedVersions {
    /// Each is a whole version, or its first numbers.
    AnyOf(Vec<String>),
    Within(Constraint),
}

impl WantedVersions {
    /// Reads the request's `field`. An empty one asks for any version, and gives `None`.
    pub fn parse(field: &str, text: &str) -> Result<Option<Self>> {
        let unreadable =
            || Error::invalid(field, "must be versions such as 1.33,1.34.1, or a constraint such as <1.34.3");
        if text.len() > MAX_BYTES {
            return Err(Error::invalid(field, format!("must have at most {MAX_BYTES} bytes")));
        }
        if text.trim().is_empty() {
            return Ok(None);
        }
        let listed: Vec<&str> = text.split_terminator(',').map(|part| part.trim().trim_start_matches('v')).collect();
        if listed.iter().all(|part| versions::parse(part).is_some()) {
            return Ok(Some(Self::AnyOf(listed.into_iter().map(str::to_owned).collect())));
        }
        text.parse().map(|constraint| Some(Self::Within(constraint))).map_err(|()| unreadable())
    }

    /// Whether this version is among them. A vendor's suffix, as in `1.34.1-gke.100`, has no part in a constraint.
    pub fn include(&self, version: &str) -> bool {
        // So that `1.3` does not select 1.34.
        let ends_a_number = |rest: &str| rest.is_empty() || rest.starts_with(['.', '-', '+']);
        match self {
            Self::AnyOf(listed) => listed.iter().any(|start| version.strip_prefix(start).is_some_and(ends_a_number)),
            Self::Within(constraint) => versions::parse(version)
                .is_some_and(|it| constraint.allows(&Version::new(it.major, it.minor, it.patch))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_constraints_select_and_anything_else_is_an_error() {
        let all = ["1.33.5", "1.34.1-gke.100", "1.34.3"];
        for (text, selected) in [
            ("1.34", &all[1..]),
            ("v1.34.3", &all[2..]),
            ("1.3", &[]),
            ("1.33.5, 1.34.1", &all[..2]),
            ("<1.34.3", &all[..2]),
            (">=1.34, <1.34.3", &all[1..2]),
            ("1.34.x", &all[1..]),
        ] {
            let wanted = WantedVersions::parse("version", text).unwrap().unwrap();
            assert_eq!(
                all.into_iter().filter(|version| wanted.include(version)).collect::<Vec<_>>(),
                selected,
                "{text}"
            );
        }
        for text in ["latest", "<", "1.34.3.1", ",", "1..2", "<1.34 or so"] {
            assert!(WantedVersions::parse("version", text).is_err(), "{text}");
        }
    }
}
