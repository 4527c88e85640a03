//! Makes one problem of all the clusters whose causes fit one pattern.

use std::collections::{HashMap, hash_map::Entry};

use jiff::Timestamp;

use super::{pattern::Pattern, traits::Trait};
use crate::{
    resources::hash::sha256,
    rules::{
        attention::{Attention, Level},
        fleet::Member,
    },
};

/// One cluster that needs attention.
#[derive(Debug)]
pub struct Case<'a> {
    pub member: &'a Member,
    pub attention: Attention,
    /// Whether the cause is its seed's. Then the seed's name is not set aside, so that each seed is a problem.
    pub is_its_seeds: bool,
}

/// One cause, and the clusters that have it.
#[derive(Debug)]
pub struct Problem<'a> {
    /// A hash of the cause's pattern.
    pub id: String,
    pub cause: String,
    /// Those that have had it longest come first. There is at least one.
    pub cases: Vec<&'a Case<'a>>,
}

/// The problems of these cases, in no order.
pub fn group<'a>(cases: &'a [Case<'a>]) -> Vec<Problem<'a>> {
    let mut groups: HashMap<String, (Pattern, Vec<&Case>)> = HashMap::new();
    for case in cases {
        let cause = &case.attention.cause;
        let pattern = if case.is_its_seeds { Pattern::literal(cause) } else { Pattern::new(cause, case.member) };
        match groups.entry(pattern.key()) {
            Entry::Vacant(group) => drop(group.insert((pattern, vec![case]))),
            Entry::Occupied(group) => {
                let (shared, cases) = group.into_mut();
                shared.merge(&pattern);
                cases.push(case);
            }
        }
    }
    groups.into_iter().map(|(key, (pattern, cases))| Problem::new(&key, &pattern, cases)).collect()
}

impl<'a> Problem<'a> {
    fn new(key: &str, pattern: &Pattern, mut cases: Vec<&'a Case<'a>>) -> Self {
        cases.sort_by_key(|case| case.attention.since.unwrap_or(Timestamp::MAX));
        let cause = match cases.split_first() {
            Some((first, others)) if others.iter().all(|it| it.attention.cause == first.attention.cause) => {
                first.attention.cause.to_string()
            }
            _ => pattern.shared_words(),
        };
        Self { id: format!("{:.12}", sha256(key)), cause, cases }
    }

    /// The most urgent level among its clusters.
    pub fn level(&self) -> Level {
        self.cases.iter().map(|case| case.attention.level).max().unwrap_or_default()
    }

    /// The earliest time that one of its clusters records for it.
    pub fn since(&self) -> Option<Timestamp> {
        self.cases.first()?.attention.since
    }

    /// The traits that all its clusters have.
    pub fn common_traits(&self) -> Vec<Trait<'a>> {
        let traits = self.cases.iter().map(|case| Trait::all_of(case.member));
        let intersect = |mut common: Vec<Trait<'a>>, next: Vec<Trait<'a>>| {
            common.retain(|it| next.contains(it));
            common
        };
        traits.reduce(intersect).unwrap_or_default()
    }
}
