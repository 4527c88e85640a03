//! Shoots, each with the count of its machines.

use std::{collections::BTreeSet, sync::Arc};

use super::{attention::Judge, index::Index};
use crate::{
    error::Result,
    landscape::{Cache, Connection, Stale},
    operations::{
        Context,
        lists::{List, Page, PageRequest, Query, Source},
    },
    resources::{Key, Unreadable, View, gardener::Shoot, machines::MachineDeployment},
    rules::{
        attention::Attention,
        fleet::{Facets, facets, filter::Filter},
    },
};

/// A Shoot as a list shows it.
#[derive(Debug)]
pub struct ShootRow {
    pub shoot: Arc<Shoot>,
    /// `None` if it has no pools, or its seed is not known.
    pub deployments: Option<Vec<Arc<MachineDeployment>>>,
    /// Whether the seed has stopped answering, so that `deployments` is what was last seen.
    pub stale: Option<Stale>,
    pub attention: Attention,
}

/// The row of one Shoot.
pub fn get(context: &Context, key: &Key) -> Result<ShootRow> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.require(key)?;
    Ok(row(context, &Judge::new(&context.landscape), shoot))
}

/// Lists one page of Shoots. The seeds' caches are read only after the garden's has been let go.
pub fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<ShootRow>> {
    let cache = context.landscape.garden.cache::<Shoot>();
    let judge = Judge::new(&context.landscape);
    let filter = &query.filter;
    let goes_by_attention = !filter.attention.is_empty() || page.order().is_by_attention();
    let shoots = if query.spans_the_fleet() && !goes_by_attention && filter.pool_version.is_none() {
        let found = found_by_attention(&context.shoot_index, &cache, &judge, filter)?;
        select_from_index(&context.shoot_index, &cache, query, &found, page)?
    } else if goes_by_attention || filter.needs_attention() {
        select_by_attention(&cache, &judge, query, page)?
    } else {
        select_from_cache(&cache, query, page)?
    };

    Ok(shoots.map(|shoot| row(context, &judge, shoot)))
}

/// The Shoots of the right namespace and name that the caller may see. They are taken out of the cache, so that others
/// can be read for them.
pub fn candidates(
    cache: &Cache<Shoot>,
    query: &Query,
    unreadable: &mut Vec<Arc<Unreadable>>,
) -> Result<Vec<Arc<Shoot>>> {
    Ok(query.candidates(&cache.last_known()?, unreadable).map(|(_, shoot)| Arc::clone(shoot)).collect())
}

fn select_by_attention(
    cache: &Cache<Shoot>,
    judge: &Judge,
    query: &Query,
    page: &PageRequest,
) -> Result<List<Arc<Shoot>>> {
    let mut unreadable = Vec::new();
    let shoots = candidates(cache, query, &mut unreadable)?;
    let judged: Vec<_> = shoots.iter().map(|shoot| (shoot.metadata.key(), shoot, judge.attention(shoot))).collect();
    let matching = judged.iter().filter_map(|(key, shoot, attention)| {
        let facets = Facets { attention: Some(attention), ..facets::of_shoot(shoot) };
        query.filter.matches(&facets).then(|| (page.position(key, "", &facets), *shoot))
    });
    Ok(List { page: page.cut(matching, Arc::clone), unreadable })
}

/// The Shoots that a search finds only by their attention, which the index lacks. Judging takes long, so it is done
/// only for those that pass the rest of the filter and show a word nowhere else.
fn found_by_attention(index: &Index, cache: &Cache<Shoot>, judge: &Judge, filter: &Filter) -> Result<BTreeSet<Key>> {
    if filter.words.is_empty() {
        return Ok(BTreeSet::new());
    }
    let without_words = Filter { words: Vec::new(), ..filter.clone() };
    let is_open = |facets: &Facets| !filter.is_found_in(facets) && without_words.matches(facets);
    let rows = index.read(cache)?;
    let open: Vec<Key> =
        rows.iter().filter(|(key, row)| is_open(&row.facets(key))).map(|(key, _)| key.clone()).collect();
    drop(rows);
    let is_found = |key: &Key| {
        let shoot = cache.last_known().ok().and_then(|shoots| shoots.get(key).ok()?);
        shoot.is_some_and(|it| {
            filter.matches(&Facets { attention: Some(&judge.attention(&it)), ..facets::of_shoot(&it) })
        })
    };
    Ok(open.into_iter().filter(is_found).collect())
}

/// `found` are Shoots that match, though the index does not show it.
fn select_from_index(
    index: &Index,
    cache: &Cache<Shoot>,
    query: &Query,
    found: &BTreeSet<Key>,
    page: &PageRequest,
) -> Result<List<Arc<Shoot>>> {
    let digests = index.read(cache)?;
    let matching = digests.iter().filter_map(|(key, digest)| {
        let facets = digest.facets(key);
        (query.filter.matches(&facets) || found.contains(key)).then(|| (page.position(key, "", &facets), key))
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

fn row(context: &Context, judge: &Judge, shoot: Arc<Shoot>) -> ShootRow {
    let seeds = context.landscape.seeds();
    let seed = shoot.seed_name().and_then(|name| seeds.get(name));
    let cache = seed.map(Connection::cache::<MachineDeployment>);
    let read = |cache: &Arc<Cache<MachineDeployment>>| cache.last_known().ok()?.list(shoot.owned_namespace()?).ok();
    let deployments = cache.as_ref().filter(|_| !shoot.is_workerless()).and_then(read);
    ShootRow {
        attention: judge.attention(&shoot),
        shoot,
        deployments,
        stale: cache.and_then(|cache| cache.staleness()),
    }
}
