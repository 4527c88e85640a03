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

#[derive(Debug)]
pub struct Row {
    pub seed: Arc<Seed>,
    pub shoots: usize,
    pub is_connected: bool,
    pub stale: Option<Stale>,
}

/// The query's visibility is that of the Shoots that are counted.
pub fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<Row>> {
    let landscape = &context.landscape;
    let (shoots, seeds) = (landscape.garden.cache::<Shoot>(), landscape.garden.cache::<Seed>());
    let (shoots, seeds, mut unreadable) = (shoots.last_known()?, seeds.last_known()?, Vec::new());
    let matching = query.candidates(&seeds, &mut unreadable).filter_map(|(key, seed)| {
        let facets = facets::of_seed(seed);
        query.filter.matches(&facets).then(|| (page.position(key, "", &facets), seed))
    });
    let row = |seed: &Arc<Seed>| {
        let connection = landscape.seed(&seed.metadata.name).ok();
        Row {
            seed: Arc::clone(seed),
            shoots: shoots
                .referrers(&seed.metadata.key())
                .filter(|key| query.visibility.includes(&key.namespace))
                .count(),
            is_connected: connection.is_some(),
            stale: connection.and_then(|seed| seed.cache::<MachineDeployment>().staleness()),
        }
    };
    Ok(List { page: page.cut(matching, row), unreadable })
}

pub fn sources(context: &Context, query: &Query) -> Vec<Source> {
    let garden = &context.landscape.garden;
    query.visibility.shown(vec![Source::of("garden", &garden.cache::<Seed>()).and(&garden.cache::<Shoot>())])
}
