//! The fleet in numbers.

use std::collections::BTreeMap;

use super::{attention::Judge, members::FleetQuery, shoots};
use crate::{
    error::Result,
    operations::{Context, kubermatic::clusters, lists::Source},
    resources::gardener::{Seed, Shoot},
    rules::{
        attention::Level,
        fleet::{Facets, Health, facets},
    },
};

/// The counts of the Shoots and Clusters that a caller may see.
#[derive(Debug, Default)]
pub struct Summary {
    /// By seed; `""` has the Shoots without one.
    pub seeds: BTreeMap<String, SeedCounts>,
    pub versions: BTreeMap<String, usize>,
    pub states: BTreeMap<String, usize>,
    pub health: BTreeMap<Health, usize>,
    pub cluster_health: BTreeMap<Health, usize>,
    pub attention: BTreeMap<Level, usize>,
    pub cluster_attention: BTreeMap<Level, usize>,
    pub sources: Vec<Source>,
    pub has_unreadable: bool,
    pub simulated: bool,
}

/// What one seed hosts, and how many Shoots it can take.
#[derive(Debug, Default)]
pub struct SeedCounts {
    pub shoots: usize,
    pub hibernated: usize,
    pub unhealthy: usize,
    pub clusters: usize,
    pub capacity: Option<u32>,
}

/// Counts the fleet. A kind that the landscape does not serve counts as none.
pub fn summarize(context: &Context, fleet: &FleetQuery, may_list_seeds: bool) -> Result<Summary> {
    let query = &fleet.shoots;
    let garden = &context.landscape.garden;
    let mut summary = Summary { sources: shoots::sources(context, query), ..Summary::default() };
    let mut unreadable = Vec::new();
    let shoots = garden.cache::<Shoot>();
    if shoots.is_served() {
        let judge = Judge::new(&context.landscape);
        for shoot in shoots::candidates(&shoots, query, &mut unreadable)? {
            summary.add_shoot(&facets::of_shoot(&shoot));
            *summary.attention.entry(judge.attention(&shoot).level).or_default() += 1;
        }
    }

    let seeds = garden.cache::<Seed>();
    if may_list_seeds && seeds.is_served() {
        for seed in seeds.last_known()?.readable() {
            // A part of the count must not pass for the whole.
            let capacity = facets::capacity(seed).filter(|_| query.spans_the_fleet());
            entry(&mut summary.seeds, &seed.metadata.name).capacity = capacity;
        }
    }
    if let Some(query) = &fleet.clusters {
        unreadable.extend(clusters::visit(context, query, &mut |cluster| summary.add_cluster(cluster))?);
        for source in clusters::sources(context, query) {
            summary.add_cluster_source(source);
        }
    }
    Ok(Summary { has_unreadable: !unreadable.is_empty(), ..summary })
}

impl Summary {
    fn add_cluster(&mut self, cluster: &Facets) {
        entry(&mut self.seeds, cluster.seed).clusters += 1;
        *self.cluster_health.entry(cluster.health).or_default() += 1;
        if let Some(attention) = cluster.attention {
            *self.cluster_attention.entry(attention.level).or_default() += 1;
        }
        self.simulated |= cluster.simulated;
    }

    /// A seed is one source, whatever it hosts. If it serves Clusters, they speak for it, unless it is stale already.
    fn add_cluster_source(&mut self, clusters: Source) {
        let same = self.sources.iter_mut().find(|source| source.name == clusters.name && !source.stale);
        if let Some(source) = same.filter(|_| clusters.served) {
            *source = clusters;
        }
    }

    fn add_shoot(&mut self, shoot: &Facets) {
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
