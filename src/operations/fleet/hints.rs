//! Says why a question may have found nothing, so that a typing mistake does not pass for "there are none".

use crate::{
    operations::{Context, lists::Query},
    resources::{
        Key,
        gardener::{Seed, Shoot},
    },
    rules::fleet::{Facets, facets, filter::Filter},
};

/// Hints for a query that selects no Shoot. They tell only of Shoots that the caller may see.
pub fn for_no_shoots(context: &Context, query: &Query) -> Vec<String> {
    let garden = &context.landscape.garden;
    let cache = garden.cache::<Shoot>();
    let everything = Query::new(Filter::default(), query.visibility.clone());
    let Ok(visible) = cache.last_known().map(|shoots| {
        everything.candidates(&shoots, &mut Vec::new()).map(|(_, shoot)| shoot.clone()).collect::<Vec<_>>()
    }) else {
        return Vec::new();
    };
    let rows: Vec<Facets> = visible.iter().map(|shoot| facets::of_shoot(shoot)).collect();
    let filter = &query.filter;
    let mut hints = Vec::new();
    let mut if_none_has = |wanted: &str, field: for<'a> fn(&Facets<'a>) -> &'a str, words: &str| {
        if !wanted.is_empty() && rows.iter().all(|row| field(row) != wanted) {
            hints.push(format!("No Shoot that you may see {words} {wanted:.100}."));
        }
    };
    if_none_has(&filter.name, |row| row.name, "is named");
    if_none_has(&filter.namespace, |row| row.namespace, "is in namespace");
    if_none_has(&filter.provider, |row| row.provider, "has the provider");
    if_none_has(&filter.seed, |row| row.seed, "is on a seed named");
    if query.sees_everything() && !filter.seed.is_empty() {
        let seeds = garden.cache::<Seed>();
        if seeds.fresh().is_ok_and(|seeds| seeds.entry(&Key::cluster_scoped(&filter.seed)).is_none()) {
            hints.push(format!("The garden has no Seed {}.", filter.seed));
        }
    }
    if filter.version.is_some() && !filter.needs_attention() {
        let by_pool = Filter { version: None, pool_version: filter.version.clone(), ..filter.clone() };
        let count = rows.iter().filter(|row| by_pool.matches(row)).count();
        if count > 0 {
            hints.push(format!(
                "{count} Shoot(s) run this version in a worker pool only; filter by pool version to see them."
            ));
        }
    }
    hints
}
