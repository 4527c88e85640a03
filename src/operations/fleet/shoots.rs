//! Shoots, each with the count of its machines.

use std::sync::Arc;

use crate::{
    error::Result,
    landscape::{Cache, Connection, Stale},
    operations::{
        Context,
        lists::{List, Page, PageRequest, Query, Source},
    },
    resources::{Key, Object, gardener::Shoot, machines::MachineDeployment},
    rules::fleet::facets,
};

#[derive(Debug)]
pub struct Row {
    pub shoot: Arc<Shoot>,
    /// `None` if it has no pools, or its seed is not known.
    pub deployments: Option<Vec<Arc<MachineDeployment>>>,
    pub stale: Option<Stale>,
}

pub fn get(context: &Context, key: &Key) -> Result<Row> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.require(key)?;
    Ok(row(context, &shoot))
}

pub fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<Row>> {
    let cache = context.landscape.garden.cache::<Shoot>();
    let (shoots, mut unreadable) = (cache.last_known()?, Vec::new());
    if query.spans_the_fleet() {
        let digests = context.shoot_index.read(&shoots);
        let matching = digests.iter().filter_map(|(key, digest)| {
            let facets = digest.facets(key);
            query.filter.matches(&facets).then(|| (page.position(key, "", &facets), key))
        });
        let Page { items, next_token, total } = page.cut(matching, |key| shoots.get(key));
        let items = items.into_iter().flatten().flatten().map(|shoot| row(context, &shoot)).collect();
        return Ok(List { page: Page { items, next_token, total }, unreadable: shoots.unreadable() });
    }
    let matching = query.candidates(&shoots, &mut unreadable).filter_map(|(key, shoot)| {
        let facets = facets::of_shoot(shoot);
        query.filter.matches(&facets).then(|| (page.position(key, "", &facets), shoot))
    });
    Ok(List { page: page.cut(matching, |shoot| row(context, shoot)), unreadable })
}

/// The garden, and each seed that the query is about.
pub fn sources(context: &Context, query: &Query) -> Vec<Source> {
    let seeds = context.landscape.seeds();
    let seeds = seeds.iter().filter(|(name, _)| query.is_about_seed(name));
    let seeds = seeds.map(|(name, seed)| Source::of(name, &seed.cache::<MachineDeployment>()));
    let garden = Source::of("garden", &context.landscape.garden.cache::<Shoot>());
    query.visibility.shown([garden].into_iter().chain(seeds).collect())
}

fn row(context: &Context, shoot: &Arc<Shoot>) -> Row {
    let seeds = context.landscape.seeds();
    let seed = shoot.seed_name().and_then(|name| seeds.get(name));
    let cache = seed.map(Connection::cache::<MachineDeployment>);
    let deployments =
        |cache: &Arc<Cache<MachineDeployment>>| cache.last_known().ok()?.list(shoot.owned_namespace()?).ok();
    Row {
        shoot: Arc::clone(shoot),
        deployments: cache.as_ref().filter(|_| !shoot.is_workerless()).and_then(deployments),
        stale: cache.and_then(|cache| cache.staleness()),
    }
}
