//! What the clusters of a problem have in common, and how usual that is.

use std::collections::HashMap;

use crate::rules::fleet::Member;

/// Something in which clusters can be alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Trait<'a> {
    Seed(&'a str),
    Provider(&'a str),
    Region(&'a str),
    Version(&'a str),
    /// The name and the version of a machine image.
    Image(&'a str, &'a str),
    Namespace(&'a str),
}

impl<'a> Trait<'a> {
    /// Each trait of a cluster, once.
    pub fn all_of(member: &'a Member) -> Vec<Self> {
        let mut traits = vec![
            Self::Seed(member.seed()),
            Self::Provider(member.provider()),
            Self::Region(member.region()),
            Self::Version(member.version()),
        ];
        for pool in member.pools() {
            let image = Self::Image(&pool.machine.image.name, &pool.machine.image.version);
            if !traits.contains(&image) {
                traits.push(image);
            }
        }
        traits.push(Self::Namespace(&member.meta().namespace));
        traits.retain(|it| !it.first_word().is_empty());
        traits
    }

    /// The value as the API shows it.
    pub fn value(self) -> String {
        match self {
            Self::Image(name, version) => format!("{name} {version}"),
            other => other.first_word().to_owned(),
        }
    }

    fn first_word(self) -> &'a str {
        match self {
            Self::Seed(word)
            | Self::Provider(word)
            | Self::Region(word)
            | Self::Version(word)
            | Self::Image(word, _)
            | Self::Namespace(word) => word,
        }
    }
}

/// How many clusters of the fleet have each trait. A trait that nearly all have explains nothing.
#[derive(Debug)]
pub struct TraitCounts<'a>(HashMap<Trait<'a>, usize>);

impl<'a> TraitCounts<'a> {
    /// Counts the traits of these clusters.
    pub fn new(fleet: &'a [Member]) -> Self {
        let mut counts = HashMap::new();
        for it in fleet.iter().flat_map(Trait::all_of) {
            *counts.entry(it).or_default() += 1;
        }
        Self(counts)
    }

    /// How many have this one.
    pub fn of(&self, it: Trait<'a>) -> usize {
        self.0.get(&it).copied().unwrap_or_default()
    }
}
