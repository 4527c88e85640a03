//! Shoots, each with the count of its machines.

use std::{collections::BTreeSet, sync::Arc};

use super::{attention::Judge, index::Index};
use crate::{
    error::Result,
    landscape::{Cache, Connection, Stale},
    operations::{
        Context,
        lists::{List, Page, PageRequest, Position, Query, Source},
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
    let can_stop_early = query.spans_the_fleet() && (filter.is_empty() || !page.needs_total());
    let shoots = if let Some(start) = page.start_in_key_order().filter(|_| can_stop_early) {
        select_in_key_order(&cache, &judge, filter, start, page)?
    } else if query.spans_the_fleet() && !goes_by_attention && filter.pool_version.is_none() {
        select_from_index(&context.shoot_index, &cache, &judge, filter, page)?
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

/// Reads the Shoots after `start`, and no further than the page reaches. So all pages together read the fleet once.
///
/// The total is that of a list without a filter.
fn select_in_key_order(
    cache: &Cache<Shoot>,
    judge: &Judge,
    filter: &Filter,
    mut start: Key,
    page: &PageRequest,
) -> Result<List<Arc<Shoot>>> {
    let mut matching = Vec::new();
    // One more row tells that another page follows.
    while matching.len() <= page.size() {
        let next: Vec<_> = cache.last_known()?.readable_after(&start).take(page.size() + 1).cloned().collect();
        let Some(last) = next.last() else { break };
        start = last.metadata.key();
        let wanted = next.into_iter().filter(|shoot| filter.is_empty() || matches(judge, filter, shoot));
        matching.extend(wanted.map(|shoot| (shoot.metadata.key(), shoot)));
    }
    let rows = page.cut(matching.iter().map(|(key, shoot)| (Position::new(key, ""), shoot)), Arc::clone);
    let shoots = cache.last_known()?;
    Ok(List { page: Page { total: shoots.count_readable(), ..rows }, unreadable: shoots.unreadable() })
}

/// Whether a Shoot passes the filter. Judging takes long, so it is done only if nothing else makes the Shoot pass.
fn matches(judge: &Judge, filter: &Filter, shoot: &Shoot) -> bool {
    let facets = facets::of_shoot(shoot);
    let passes_once_judged = || filter.matches(&Facets { attention: Some(&judge.attention(shoot)), ..facets });
    filter.matches(&facets) || (filter.needs_attention() && passes_once_judged())
}

/// The index lacks a Shoot's attention, in which a search can find a word too. So the Shoots that fail only the search
/// are judged, and the index is read a second time if that finds any.
fn select_from_index(
    index: &Index,
    cache: &Cache<Shoot>,
    judge: &Judge,
    filter: &Filter,
    page: &PageRequest,
) -> Result<List<Arc<Shoot>>> {
    let scan = |is_found_otherwise: &mut dyn FnMut(&Key) -> bool| -> Result<Page<Key>> {
        let rows = index.read(cache)?;
        let matching = rows.iter().filter_map(|(key, row)| {
            let facets = row.facets(key);
            let matches =
                filter.matches_but_for_words(&facets) && (filter.is_found_in(&facets) || is_found_otherwise(key));
            matches.then(|| (page.position(key, "", &facets), key))
        });
        Ok(page.cut(matching, Key::clone))
    };
    let mut to_judge = Vec::new();
    let mut keys = scan(&mut |key| {
        to_judge.push(key.clone());
        false
    })?;
    let found: BTreeSet<Key> = look_up(cache, &to_judge)?
        .iter()
        .filter(|shoot| matches(judge, filter, shoot))
        .map(|shoot| shoot.metadata.key())
        .collect();
    if !found.is_empty() {
        keys = scan(&mut |key| found.contains(key))?;
    }
    let Page { items, next_token, total } = keys;
    let items = look_up(cache, &items)?;
    Ok(List { page: Page { items, next_token, total }, unreadable: cache.last_known()?.unreadable() })
}

/// The Shoots with these keys. One that has gone or become unreadable since is left out.
fn look_up(cache: &Cache<Shoot>, keys: &[Key]) -> Result<Vec<Arc<Shoot>>> {
    let shoots = cache.last_known()?;
    Ok(keys.iter().filter_map(|key| shoots.get(key).ok().flatten()).collect())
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
