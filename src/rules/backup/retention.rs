//! Which versions of one Shoot's history may go.

use std::{collections::HashSet, time::Duration};

use jiff::Timestamp;
use serde::Deserialize;

use super::version::{self, Grade, Version};
use crate::rules::{
    limits::Count,
    policy::{Period, block, time_left},
};

block!(Retention {
    /// How many versions of each Shoot's backup the history keeps.
    max_versions: Count = Count::new(50),
    /// How long the history keeps a version after a newer one has superseded it.
    max_age: Period = Period(Duration::from_hours(30 * 24)),
    /// For this many of a Shoot's latest sets of keys, the last version stays whatever the two other limits say.
    max_key_sets: Count = Count::new(100),
});

/// What retention removes, and what that rests on.
#[derive(Debug)]
pub struct Pruning<'a> {
    pub expired: Vec<&'a Version>,
    /// These make the expired ones dispensable, so they must be intact.
    pub relied_on: Vec<&'a Version>,
}

impl Retention {
    /// Chooses the versions that may go. `versions` have the newest first.
    pub fn plan<'a>(&self, versions: &'a [Version], now: Timestamp) -> Pruning<'a> {
        let is_good = |version: &&Version| version.grade == Grade::Good;
        let last_of_each_set = |among: Vec<&'a Version>| {
            let mut seen = HashSet::new();
            among.into_iter().filter(move |version| seen.insert(&version.key_set)).take(self.max_key_sets.size())
        };
        let newest: Vec<_> = version::latest(versions).into_iter().chain(versions.iter().find(is_good)).collect();
        let mut kept = newest.clone();
        kept.extend(last_of_each_set(versions.iter().collect()));
        kept.extend(last_of_each_set(versions.iter().filter(is_good).collect()));

        let superseded = versions.iter().zip(versions.iter().skip(1)).enumerate();
        let expired: Vec<_> = superseded
            .filter(|(index, (successor, _))| {
                index + 1 >= self.max_versions.size() || time_left(successor.time, self.max_age.0, now).is_none()
            })
            .map(|(_, (_, version))| version)
            .filter(|version| !kept.contains(version))
            .collect();
        kept.retain(|version| expired.iter().any(|it| it.key_set == version.key_set || newest.contains(version)));
        Pruning { expired, relied_on: kept }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{rules::backup::content::Content, testing::seeded};

    const DAY: i64 = 86_400;

    fn version(day: i64, key_set: u8, grade: Grade) -> Version {
        let time = Timestamp::from_second(day * DAY).unwrap();
        Version { key_set: key_set.to_string(), ..Version::new(&Content::default(), "a", time, grade, b"") }
    }

    #[test]
    fn a_version_ages_only_once_it_is_superseded() {
        let versions = [99, 10, 5].map(|day| version(day, 0, Grade::Good));
        let plan = Retention::default().plan(&versions, Timestamp::from_second(100 * DAY).unwrap());
        assert_eq!(plan.expired, [&versions[2]]);
        assert!(plan.relied_on.contains(&&versions[0]));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_churn_removes_the_newest_good_version_or_a_set_of_keys(
            saves in prop::collection::vec((1..20_i64, 0..4_u8, 0..3_usize), 1..60),
            max_versions in 1..5_u32,
        ) {
            let retention = Retention { max_versions: Count::new(max_versions), ..Retention::default() };
            let mut all = Vec::new();
            let mut stored = Vec::new();
            let mut day = 0;
            for (days, key_set, grade) in saves {
                day += days;
                let new = version(day, key_set, [Grade::Good, Grade::Flawed, Grade::Replaced][grade]);
                all.insert(0, new.clone());
                stored.insert(0, new.clone());
                let expired: Vec<Version> = retention.plan(&stored, new.time).expired.into_iter().cloned().collect();
                stored.retain(|version| !expired.contains(version));
            }
            for key_set in (0..4).map(|number| number.to_string()) {
                let of_set = || all.iter().filter(|version| version.key_set == key_set);
                for needed in of_set().next().into_iter().chain(of_set().find(|it| it.grade == Grade::Good)) {
                    prop_assert!(stored.contains(needed));
                }
            }
            prop_assert_eq!(version::latest(&stored), version::latest(&all));
            prop_assert!(stored.len() <= max_versions as usize + 2 * 4 + 1);
        }
    }
}
