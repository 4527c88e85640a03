//! The fleet in numbers.

use std::collections::BTreeMap;

use super::shoots;
use crate::{
    error::Result,
    operations::{
        Context,
        kubermatic::clusters,
        lists::{Query, Source},
    },
    resources::gardener::{Seed, Shoot},
    rules::fleet::{Facets, Health, facets},
};

#[derive(Debug, Default)]
pub struct Summary {
    /// By seed; `""` has the Shoots without one.
    pub seeds: BTreeMap<String, OnSeed>,
    pub versions: BTreeMap<String, usize>,
    pub states: BTreeMap<String, usize>,
    pub health: BTreeMap<Health, usize>,
    pub cluster_health: BTreeMap<Health, usize>,
    pub sources: Vec<Source>,
    pub has_unreadable: bool,
    pub simulated: bool,
}

#[derive(Debug, Default)]
pub struct OnSeed {
    pub shoots: usize,
    pub hibernated: usize,
    pub unhealthy: usize,
    pub clusters: usize,
    pub capacity: Option<u32>,
}

/// What the caller may list beside Shoots.
#[derive(Clone, Copy, Debug)]
pub struct Rights {
    pub seeds: bool,
    pub clusters: bool,
}

/// A kind that the landscape does not serve counts as none.
pub fn summarize(context: &Context, query: &Query, rights: Rights) -> Result<Summary> {
    let (garden, mut unreadable) = (&context.landscape.garden, Vec::new());
    let mut summary = Summary { sources: shoots::sources(context, query), ..Summary::default() };
    let (shoots, seeds) = (garden.cache::<Shoot>(), garden.cache::<Seed>());
    if shoots.is_served() {
        query.candidates(&shoots.last_known()?, &mut unreadable).for_each(|(_, it)| summary.add(&facets::of_shoot(it)));
    }
    if rights.seeds && seeds.is_served() {
        for seed in seeds.last_known()?.readable() {
            entry(&mut summary.seeds, &seed.metadata.name).capacity = facets::capacity(seed);
        }
    }
    if rights.clusters && query.filter.namespace.is_empty() {
        unreadable.extend(clusters::visit(context, query, |cluster| {
            entry(&mut summary.seeds, cluster.seed).clusters += 1;
            *summary.cluster_health.entry(cluster.health).or_default() += 1;
            summary.simulated |= cluster.simulated;
        })?);
        for of_clusters in clusters::sources(context, query) {
            let same = summary.sources.iter_mut().find(|it| it.name == of_clusters.name && !it.stale);
            if let Some(source) = same.filter(|_| of_clusters.served) {
                *source = of_clusters;
            }
        }
    }
    Ok(Summary { has_unreadable: !unreadable.is_empty(), ..summary })
}

impl Summary {
    fn add(&mut self, shoot: &Facets) {
        let seed = entry(&mut self.seeds, shoot.seed);
        seed.shoots += 1;
        seed.hibernated += usize::from(shoot.hibernated);
        seed.unhealthy += usize::from(shoot.health == Health::Unhealthy);
        *entry(&mut self.versions, shoot.version) += 1;
        *entry(&mut self.states, shoot.state) += 1;
        *self.health.entry(shoot.health).or_default() += 1;
        self.simulated |= shoot.simulated;
    }
}

fn entry<'a, T: Default>(map: &'a mut BTreeMap<String, T>, name: &str) -> &'a mut T {
    map.entry(name.to_owned()).or_default()
}
