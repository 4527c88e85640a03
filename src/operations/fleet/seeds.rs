//! Gardener's Seeds, each with the count of its Shoots.

use std::sync::Arc;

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
    rules::fleet::facets,
};

/// A Seed as a list shows it.
#[derive(Debug)]
pub struct SeedRow {
    pub seed: Arc<Seed>,
    /// How many Shoots it hosts that the caller may see.
    pub shoots: usize,
    /// Whether this server has a kubeconfig for it.
    pub is_connected: bool,
    pub stale: Option<Stale>,
}

/// Lists one page of Seeds. The query's visibility is that of the Shoots that are counted.
pub fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<SeedRow>> {
    let landscape = &context.landscape;
    let mut list = select(context, query, page)?.map(|seed| {
        let connection = landscape.seed(&seed.metadata.name).ok();
        SeedRow {
            seed,
            shoots: 0,
            is_connected: connection.is_some(),
            stale: connection.and_then(|seed| seed.cache::<MachineDeployment>().staleness()),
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

fn select(context: &Context, query: &Query, page: &PageRequest) -> Result<List<Arc<Seed>>> {
    let cache = context.landscape.garden.cache::<Seed>();
    let seeds = cache.last_known()?;
    let mut unreadable = Vec::new();
    let matching = query.candidates(&seeds, &mut unreadable).filter_map(|(key, seed)| {
        let facets = facets::of_seed(seed);
        query.filter.matches(&facets).then(|| (page.position(key, "", &facets), seed))
    });
    Ok(List { page: page.cut(matching, Arc::clone), unreadable })
}

/// How current the caches are that the list is made from.
pub fn sources(context: &Context, query: &Query) -> Vec<Source> {
    let garden = &context.landscape.garden;
    query.visibility.shown(vec![Source::from_cache("garden", &garden.cache::<Seed>()).and(&garden.cache::<Shoot>())])
}
