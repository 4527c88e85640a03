//! Gardener's Seeds, each with the count of its Shoots.

use std::sync::Arc;

use jiff::Timestamp;

use super::attention::reach;
use crate::{
    error::Result,
    landscape::Stale,
    operations::{
        Context,
        lists::{List, PageRequest, Query, Source},
    },
    resources::{
        gardener::{Seed, Shoot},
        machines::MachineDeployment,
    },
    rules::{
        attention::{self, Attention},
        fleet::{Facets, facets},
    },
};

/// A Seed as a list shows it.
#[derive(Debug)]
pub struct SeedRow {
    pub seed: Arc<Seed>,
    /// How many Shoots it hosts that the caller may see.
    pub shoots: usize,
    /// Whether this server has a kubeconfig for it.
    pub is_connected: bool,
    /// How many it takes, unless the caller sees only some of them. A part of the count must not pass for the whole.
    pub capacity: Option<u32>,
    pub stale: Option<Stale>,
    pub attention: Attention,
}

/// Lists one page of Seeds. The query's visibility is that of the Shoots that are counted.
pub fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<SeedRow>> {
    let landscape = &context.landscape;
    let mut list = select(context, query, page)?.map(|(seed, attention)| {
        let connection = landscape.seed(&seed.metadata.name).ok();
        SeedRow {
            shoots: 0,
            is_connected: connection.is_some(),
            capacity: facets::capacity(&seed).filter(|_| query.sees_everything()),
            stale: connection.and_then(|seed| seed.cache::<MachineDeployment>().staleness()),
            seed,
            attention,
        }
    });
    let cache = landscape.garden.cache::<Shoot>();
    let shoots = cache.last_known()?;
    for row in &mut list.page.items {
        let hosted = shoots.referrers(&row.seed.metadata.key());
        row.shoots = hosted.filter(|shoot| query.visibility.includes(&shoot.namespace)).count();
    }
    Ok(list)
}

fn select(context: &Context, query: &Query, page: &PageRequest) -> Result<List<(Arc<Seed>, Attention)>> {
    let cache = context.landscape.garden.cache::<Seed>();
    let seeds = cache.last_known()?;
    let now = Timestamp::now();
    let mut unreadable = Vec::new();
    let judge = |seed: &Seed| attention::seed::judge(seed, reach(&context.landscape, &seed.metadata.name), now);
    let judged: Vec<_> =
        query.candidates(&seeds, &mut unreadable).map(|(key, seed)| (key, seed, judge(seed))).collect();
    let matching = judged.iter().filter_map(|(key, seed, attention)| {
        let facets = Facets { attention: Some(attention), ..facets::of_seed(seed) };
        query.filter.matches(&facets).then(|| (page.position(key, "", &facets), (*seed, attention)))
    });
    Ok(List { page: page.cut(matching, |(seed, attention)| (Arc::clone(seed), attention.clone())), unreadable })
}

/// How current the caches are that the list is made from.
pub fn sources(context: &Context, query: &Query) -> Vec<Source> {
    let garden = &context.landscape.garden;
    query.visibility.shown(vec![Source::from_cache("garden", &garden.cache::<Seed>()).and(&garden.cache::<Shoot>())])
}
