//! The fleet's worker pools, from the caches.

use jiff::Timestamp;

use super::{
    Context,
    fleet::{
        members::{self, FleetQuery, Members},
        projects::Projects,
    },
    kubermatic,
    lists::{List, PageRequest, Position, Source, wait_for_caches},
    offers::Offers,
};
use crate::{
    error::Result,
    resources::{Key, gardener::project::Project, kubermatic::VersionSettings},
    rules::{
        fleet::Member,
        inventory::{CsvFile, PoolFilter, PoolOf, PoolRecord, PoolStanding, Standing},
    },
};

/// A file is made for this many clusters at a time, so that it is never in memory whole.
const CLUSTERS_PER_PIECE: usize = 200;

/// What a caller asks the inventory for.
#[derive(Debug)]
pub struct InventoryQuery {
    pub fleet: FleetQuery,
    pub pools: PoolFilter,
    pub projects: Projects,
}

/// Waits for the caches that the inventory needs. They start with its first use.
pub async fn load_caches(context: &Context) {
    let garden = &context.landscape.garden;
    wait_for_caches(Offers::start_caches(garden).into_iter().chain([garden.cache::<Project>().tried()])).await;
}

/// Lists one page of pools.
pub fn list(context: &Context, query: InventoryQuery, page: &PageRequest) -> Result<(List<PoolRecord>, Vec<Source>)> {
    let Members { all, sources, unreadable } = members::select(context, &query.fleet)?;
    let mut inventory = Inventory::new(context, query);
    let keys: Vec<Key> = all.iter().map(|member| member.meta().key()).collect();
    let rows = all.iter().zip(&keys).flat_map(|(member, key)| PoolOf::all(member).map(move |row| (key, row)));
    let matching = rows.filter(|(_, row)| inventory.includes(*row)).map(|(key, row)| {
        // Two seeds can have a Cluster of one name.
        let part = if row.pool.is_some() { row.name() } else { row.member.seed() };
        (Position::new(key, part), row)
    });
    let list = List { page: page.cut(matching, |row| row), unreadable };
    Ok((list.map(|row| inventory.record(row)), sources))
}

/// The pieces of a CSV file with all matching pools.
pub fn export(context: &Context, query: InventoryQuery) -> Result<impl Iterator<Item = Result<String>> + use<>> {
    let mut members = members::select(context, &query.fleet)?;
    members.require_complete("export the pools")?;
    members.all.sort_by_cached_key(|member| member.meta().key());
    let mut inventory = Inventory::new(context, query);
    let mut remaining = members.all.into_iter();
    let pieces = std::iter::from_fn(move || {
        let some: Vec<Member> = remaining.by_ref().take(CLUSTERS_PER_PIECE).collect();
        let rows: Vec<PoolOf> = some.iter().flat_map(PoolOf::all).filter(|row| inventory.includes(*row)).collect();
        (!some.is_empty()).then(|| CsvFile::lines(rows.into_iter().map(|row| inventory.record(row))))
    });
    Ok([CsvFile::header()].into_iter().chain(pieces))
}

/// Joins pools with their profiles and their Projects.
struct Inventory {
    filter: PoolFilter,
    projects: Projects,
    offers: Offers,
    kubermatic: VersionSettings,
    now: Timestamp,
}

impl Inventory {
    fn new(context: &Context, query: InventoryQuery) -> Self {
        let now = Timestamp::now();
        Self {
            filter: query.pools,
            projects: query.projects,
            offers: Offers::at(&context.landscape.garden, now),
            kubermatic: kubermatic::version_settings(context).unwrap_or_default(),
            now,
        }
    }

    fn includes(&mut self, row: PoolOf<'_>) -> bool {
        self.filter.matches(row) && (!self.filter.expired || self.standing(row).may_be_over())
    }

    fn standing(&mut self, row: PoolOf<'_>) -> PoolStanding {
        let (Member::Shoot(shoot), Some(pool)) = (row.member, row.pool) else {
            return PoolStanding { kubernetes: Standing::in_kubermatic(&self.kubermatic, &row.version()), image: None };
        };
        let Ok(catalog) = self.offers.of(shoot) else {
            return PoolStanding { kubernetes: Standing::Unknown, image: Some(Standing::Unknown) };
        };
        PoolStanding {
            kubernetes: Standing::of_kubernetes(&catalog.offer, &row.version(), self.now),
            image: Some(Standing::of_image(&catalog.offer, &pool.machine.image, self.now)),
        }
    }

    fn record(&mut self, row: PoolOf<'_>) -> PoolRecord {
        let record = PoolRecord::new(row, self.standing(row));
        let (project, owner) = match row.member {
            Member::Shoot(shoot) => {
                let namespace = &shoot.metadata.namespace;
                let owner = self.projects.readable_of(namespace).map(|project| project.owner());
                (self.projects.name_of(namespace).unwrap_or_default(), owner.unwrap_or_default())
            }
            Member::Cluster { cluster, .. } => (cluster.project(), cluster.owner()),
        };
        PoolRecord { project: project.into(), owner: owner.into(), ..record }
    }
}
