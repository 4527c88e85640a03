//! The facets of all Shoots, packed together.
//!
//! A cached Shoot lies in many small allocations, and a list of the whole fleet would spend nearly
//! all its time waiting for memory. The index is built by the first such list.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard};

use crate::{
    error::Result,
    landscape::Cache,
    resources::{Key, Pairs, gardener::Shoot},
    rules::fleet::{
        Facets, Health, facets,
        phase::{ShootPhase, phase},
    },
};

type Rows = BTreeMap<Key, OwnedFacets>;

/// A row of every readable Shoot, or `None` until a list needs them.
#[derive(Debug, Default)]
pub struct Index(RwLock<Option<Rows>>);

/// The facets of one Shoot, without its name.
#[derive(Debug)]
pub struct OwnedFacets {
    seed: Box<str>,
    provider: Box<str>,
    region: Box<str>,
    version: Box<str>,
    labels: Pairs,
    created: Option<Timestamp>,
    health: Health,
    phase: ShootPhase,
    hibernated: bool,
    simulated: bool,
}

impl Index {
    /// An index that follows the cache, once it is built.
    pub fn new(shoots: &Cache<Shoot>) -> Arc<Self> {
        let index = Arc::new(Self::default());
        let kept = Arc::clone(&index);
        shoots.on_update(move |update| {
            let mut built = kept.0.write();
            let Some(rows) = built.as_mut() else { return };
            match &update.new {
                Some(shoot) => rows.insert(update.key.clone(), OwnedFacets::new(shoot)),
                None => rows.remove(&update.key),
            };
        });
        index
    }

    /// The rows, which may be one change behind `cache`. It fails if the cache has never loaded.
    ///
    /// The cache's watch waits for the guard, so take no snapshot of the cache while holding it.
    pub fn read(&self, cache: &Cache<Shoot>) -> Result<MappedRwLockReadGuard<'_, Rows>> {
        static EMPTY: Rows = BTreeMap::new();
        // The snapshot is held while the index is built, so that no change falls between the two.
        let shoots = cache.last_known()?;
        let is_built = self.0.read().is_some();
        if !is_built {
            let build = || shoots.readable().map(|shoot| (shoot.metadata.key(), OwnedFacets::new(shoot))).collect();
            self.0.write().get_or_insert_with(build);
        }
        drop(shoots);
        Ok(RwLockReadGuard::map(self.0.read(), |built| built.as_ref().unwrap_or(&EMPTY)))
    }
}

impl OwnedFacets {
    fn new(shoot: &Shoot) -> Self {
        let facets = facets::of_shoot(shoot);
        Self {
            seed: facets.seed.into(),
            provider: facets.provider.into(),
            region: facets.region.into(),
            version: facets.version.into(),
            labels: facets.labels.clone(),
            created: facets.created,
            health: facets.health,
            phase: phase(shoot),
            hibernated: facets.hibernated,
            simulated: facets.simulated,
        }
    }

    /// The Shoot's facets, less its pools, which few filters read. `key` is the Shoot's.
    pub fn facets<'a>(&'a self, key: &'a Key) -> Facets<'a> {
        Facets {
            namespace: &key.namespace,
            name: &key.name,
            labels: &self.labels,
            created: self.created,
            simulated: self.simulated,
            title: "",
            seed: &self.seed,
            provider: &self.provider,
            version: &self.version,
            health: self.health,
            state: self.phase.into(),
            hibernated: self.hibernated,
            region: &self.region,
            pools: &[],
            attention: None,
        }
    }
}
