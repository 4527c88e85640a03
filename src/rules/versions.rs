//! Versions and version constraints as Gardener reads them (Masterminds/semver). Cargo's syntax
//! looks alike, but there `1.28.3` also matches 1.30.0, and `!=`, `||` and hyphen ranges are errors.

use std::str::FromStr;

pub use semver::Version;
use semver::{BuildMetadata, Prerelease};

/// A parsed constraint takes many times its text.
const MAX_CONSTRAINT_BYTES: usize = 2000;

/// Reads a version, also one such as `v1.30` or `1443.3`. Build metadata is dropped, as it has no part in ordering.
pub fn parse(text: &str) -> Option<Version> {
    // Nearly every version is strict, and a forecast reads millions.
    match Version::parse(text) {
        Ok(strict) if strict.build.is_empty() => Some(strict),
        _ => Pattern::parse(text).filter(|pattern| !pattern.has_wildcard).map(|pattern| pattern.lowest),
    }
}

/// A version of which only the first `given` numbers count, such as `1.30` or `1.x`.
#[derive(Clone, Debug, PartialEq)]
struct Pattern {
    lowest: Version,
    given: usize,
    has_wildcard: bool,
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (text, build) = text.split_once('+').unwrap_or((text, "0"));
        let (numbers, pre) = text.split_once('-').map_or((text, None), |(numbers, pre)| (numbers, Some(pre)));
        let parts: Vec<&str> = numbers.split('.').collect();
        let is_wildcard = |part: &str| matches!(part, "x" | "X" | "*");
        let is_number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let is_valid = parts.len() <= 3 && parts.iter().all(|part| is_number(part) || is_wildcard(part));
        if !is_valid || pre == Some("") || build.is_empty() || BuildMetadata::new(build).is_err() {
            return None;
        }
        let numbers: Vec<u64> =
            parts.iter().take_while(|part| !is_wildcard(part)).map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let [major, minor, patch] = [0, 1, 2].map(|index| numbers.get(index).copied().unwrap_or(0));
        let lowest =
            Version { pre: Prerelease::new(pre.unwrap_or_default()).ok()?, ..Version::new(major, minor, patch) };
        Some(Self { lowest, given: numbers.len(), has_wildcard: numbers.len() < parts.len() })
    }

    /// Whether `version` starts with the same `count` numbers.
    fn shares(&self, count: usize, version: &Version) -> bool {
        let numbers = |version: &Version| [version.major, version.minor, version.patch].into_iter().take(count);
        numbers(&self.lowest).eq(numbers(version))
    }

    fn covers(&self, version: &Version) -> bool {
        if self.given == 3 {
            *version == self.lowest
        } else {
            *version >= self.lowest && self.shares(self.given, version)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings come first, and the empty one matches last.
const OPERATORS: [(&str, Operator); 12] = [
    ("!=", Operator::NotEqual),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Equal),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
    ("", Operator::Equal),
];

/// A constraint such as `>= 1.29 < 1.31`. It holds alternatives, each a list of terms that must all hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraint(Vec<Vec<(Operator, Pattern)>>);

impl Constraint {
    /// How many terms it has.
    pub fn term_count(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }
    /// Whether `version` meets the constraint.
    pub fn allows(&self, version: &Version) -> bool {
        let holds = |(operator, pattern): &(Operator, Pattern)| {
            let lowest = &pattern.lowest;
            let given = pattern.given;
            match operator {
                Operator::NotEqual if given == 3 => version != lowest,
                // A prerelease matches only a term that names one.
                _ if !version.pre.is_empty() && lowest.pre.is_empty() => false,
                Operator::Equal => pattern.covers(version),
                Operator::NotEqual => !pattern.covers(version),
                Operator::Above => version > lowest && !pattern.covers(version),
                Operator::AtLeast => version >= lowest,
                Operator::Below => version < lowest,
                Operator::AtMost => version < lowest || pattern.covers(version),
                Operator::Tilde => version >= lowest && pattern.shares(given.min(2), version),
                Operator::Caret => {
                    let zeros = [lowest.major, lowest.minor].iter().take_while(|number| **number == 0).count();
                    version >= lowest && pattern.shares(given.min(zeros + 1), version)
                }
            }
        };
        self.0.iter().any(|terms| terms.iter().all(holds))
    }
}

impl FromStr for Constraint {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        if text.len() > MAX_CONSTRAINT_BYTES {
            return Err(());
        }
        text.split("||").map(terms).collect::<Option<_>>().map(Self).ok_or(())
    }
}

fn terms(text: &str) -> Option<Vec<(Operator, Pattern)>> {
    let mut words = text.split([' ', '\t', ',']).filter(|word| !word.is_empty()).peekable();
    let mut terms = Vec::new();
    while let Some(word) = words.next() {
        if words.next_if_eq(&"-").is_some() {
            terms.extend([
                (Operator::AtLeast, Pattern::parse(word)?),
                (Operator::AtMost, Pattern::parse(words.next()?)?),
            ]);
        } else {
            let (operator, rest) =
                OPERATORS.iter().find_map(|(spelling, operator)| Some((*operator, word.strip_prefix(spelling)?)))?;
            terms.push((operator, Pattern::parse(if rest.is_empty() { words.next()? } else { rest })?));
        }
    }
    (!terms.is_empty()).then_some(terms)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn allows(constraint: &str, version: &str) -> bool {
        constraint.parse::<Constraint>().unwrap().allows(&parse(version).unwrap())
    }

    #[test]
    fn constraints_mean_what_they_mean_to_gardener() {
        for (constraint, allowed, refused) in [
            ("1.28.3", "v1.28.3+k3s1", "1.30.0"),
            ("= 1.30", "1.30.9", "1.31.0"),
            ("> 1.27", "1.28.0", "1.27.9"),
            ("<= 1.28", "1.28.9", "1.29.0"),
            (">= 1.29 < 1.31", "1.30.5", "1.31.0"),
            ("1.28 - 1.30", "1.30.9", "1.27.9"),
            ("1.28.x || 1.30.*", "1.30.1", "1.29.0"),
            ("~1.29.1", "1.29.15", "1.30.0"),
            ("^1.28", "1.99.0", "2.0.0"),
            ("^0.2.1", "0.2.9", "0.3.0"),
            (">= 1.28", "1.28.0", "1.29.0-rc.1"),
            (">= 1.28-0", "1.29.0-rc.1", "1.27.0"),
            ("*", "3", "1.0.0-rc.1"),
        ] {
            assert!(allows(constraint, allowed) && !allows(constraint, refused), "{constraint}");
        }
        for text in ["", ">=", "latest", "1.2.3.4", "1 -", "1 ||", "1..2", "1.30.2~build1"] {
            assert!(text.parse::<Constraint>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_version_is_below_within_or_above_a_pattern(
            pattern in "[0-2](\\.[0-2]){0,2}",
            version in "[0-2](\\.[0-2]){2}",
        ) {
            let [below, within, above, at_most, at_least, outside] =
                ["<", "=", ">", "<=", ">=", "!="].map(|operator| allows(&format!("{operator} {pattern}"), &version));
            prop_assert_eq!([below, within, above].iter().filter(|holds| **holds).count(), 1);
            prop_assert_eq!((at_most, at_least, outside), (!above, !below, !within));
        }

        #[test]
        fn whatever_parses_reads_back_the_same(text in "v?[0-9x.+a-]{0,12}|\\PC{0,12}") {
            if let Some(version) = parse(&text) {
                prop_assert_eq!(parse(&version.to_string()), Some(version));
                prop_assert!(allows(&text, &text));
            }
        }
    }
}
