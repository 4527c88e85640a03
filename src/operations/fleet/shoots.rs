//! Shoots, each with the count of its machines.

use std::sync::Arc;

use super::index::Index;
use crate::{
    error::Result,
    landscape::{Cache, Connection, Stale},
    operations::{
        Context,
        lists::{List, Page, PageRequest, Query, Source},
    },
    resources::{Key, View, gardener::Shoot, machines::MachineDeployment},
    rules::fleet::facets,
};

/// A Shoot as a list shows it.
#[derive(Debug)]
pub struct ShootRow {
    pub shoot: Arc<Shoot>,
    /// `None` if it has no pools, or its seed is not known.
    pub deployments: Option<Vec<Arc<MachineDeployment>>>,
    /// Whether the seed has stopped answering, so that `deployments` is what was last seen.
    pub stale: Option<Stale>,
}

/// The row of one Shoot.
pub fn get(context: &Context, key: &Key) -> Result<ShootRow> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.require(key)?;
    Ok(row(context, shoot))
}

/// Lists one page of Shoots. The seeds' caches are read only after the garden's has been let go.
pub fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<ShootRow>> {
    let cache = context.landscape.garden.cache::<Shoot>();
    let shoots = if query.spans_the_fleet() {
        select_from_index(&context.shoot_index, &cache, query, page)?
    } else {
        select_from_cache(&cache, query, page)?
    };
    Ok(shoots.map(|shoot| row(context, shoot)))
}

fn select_from_index(
    index: &Index,
    cache: &Cache<Shoot>,
    query: &Query,
    page: &PageRequest,
) -> Result<List<Arc<Shoot>>> {
    let digests = index.read(cache)?;
    let matching = digests.iter().filter_map(|(key, digest)| {
        let facets = digest.facets(key);
        query.filter.matches(&facets).then(|| (page.position(key, "", &facets), key))
    });
    let Page { items: keys, next_token, total } = page.cut(matching, Key::clone);
    drop(digests);

    // A Shoot that has gone or become unreadable since is left out.
    let shoots = cache.last_known()?;
    let items = keys.iter().filter_map(|key| shoots.get(key).ok().flatten()).collect();
    Ok(List { page: Page { items, next_token, total }, unreadable: shoots.unreadable() })
}

fn select_from_cache(cache: &Cache<Shoot>, query: &Query, page: &PageRequest) -> Result<List<Arc<Shoot>>> {
    let shoots = cache.last_known()?;
    let mut unreadable = Vec::new();
    let matching = query.candidates(&shoots, &mut unreadable).filter_map(|(key, shoot)| {
        let facets = facets::of_shoot(shoot);
        query.filter.matches(&facets).then(|| (page.position(key, "", &facets), shoot))
    });
    Ok(List { page: page.cut(matching, Arc::clone), unreadable })
}

/// How current the garden is, and each seed that the query is about.
pub fn sources(context: &Context, query: &Query) -> Vec<Source> {
    let seeds = context.landscape.seeds();
    let seeds = seeds.iter().filter(|(name, _)| query.is_about_seed(name));
    let seeds = seeds.map(|(name, seed)| Source::from_cache(name, &seed.cache::<MachineDeployment>()));
    let garden = Source::from_cache("garden", &context.landscape.garden.cache::<Shoot>());
    query.visibility.shown([garden].into_iter().chain(seeds).collect())
}

fn row(context: &Context, shoot: Arc<Shoot>) -> ShootRow {
    let seeds = context.landscape.seeds();
    let seed = shoot.seed_name().and_then(|name| seeds.get(name));
    let cache = seed.map(Connection::cache::<MachineDeployment>);
    let read = |cache: &Arc<Cache<MachineDeployment>>| cache.last_known().ok()?.list(shoot.owned_namespace()?).ok();
    let deployments = cache.as_ref().filter(|_| !shoot.is_workerless()).and_then(read);
    ShootRow { shoot, deployments, stale: cache.and_then(|cache| cache.staleness()) }
}
