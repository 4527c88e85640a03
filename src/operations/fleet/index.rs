//! The facets of all Shoots, packed together.
//!
//! A cached Shoot lies in many small allocations, and a list of the whole fleet would spend nearly
//! all its time waiting for memory. The index is built by the first such list.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::{
    landscape::{Cache, Snapshot},
    resources::{Key, Pairs, gardener::Shoot},
    rules::fleet::{Facets, Health, facets},
};

type Digests = BTreeMap<Key, Digest>;

#[derive(Debug, Default)]
pub struct Index(RwLock<Option<Digests>>);

#[derive(Debug)]
pub struct Digest {
    /// The seed, the provider and the version.
    texts: [Box<str>; 3],
    labels: Pairs,
    created: Option<Timestamp>,
    health: Health,
    state: &'static str,
    hibernated: bool,
    simulated: bool,
}

impl Index {
    pub fn of(shoots: &Cache<Shoot>) -> Arc<Self> {
        let index = Arc::new(Self::default());
        let kept = Arc::clone(&index);
        shoots.on_update(move |update| {
            let mut built = kept.0.write();
            let Some(digests) = built.as_mut() else { return };
            match &update.new {
                Some(shoot) => digests.insert(update.key.clone(), Digest::of(shoot)),
                None => digests.remove(&update.key),
            };
        });
        index
    }

    /// It may be one change behind `shoots`.
    pub fn read(&self, shoots: &Snapshot<Shoot>) -> MappedRwLockReadGuard<'_, Digests> {
        static EMPTY: Digests = BTreeMap::new();
        let mut built = self.0.read();
        if built.is_none() {
            drop(built);
            let mut all = self.0.write();
            all.get_or_insert_with(|| shoots.readable().map(|it| (it.metadata.key(), Digest::of(it))).collect());
            built = RwLockWriteGuard::downgrade(all);
        }
        RwLockReadGuard::map(built, |built| built.as_ref().unwrap_or(&EMPTY))
    }
}

impl Digest {
    fn of(shoot: &Shoot) -> Self {
        let Facets { labels, created, seed, provider, version, health, hibernated, simulated, .. } =
            facets::of_shoot(shoot);
        let (texts, state) = ([seed, provider, version].map(Box::from), facets::state(shoot));
        Self { texts, labels: labels.clone(), created, health, state, hibernated, simulated }
    }

    pub fn facets<'a>(&'a self, Key { namespace, name }: &'a Key) -> Facets<'a> {
        let Self {
            texts: [ref seed, ref provider, ref version],
            ref labels,
            created,
            health,
            state,
            hibernated,
            simulated,
        } = *self;
        Facets {
            namespace,
            name,
            labels,
            created,
            simulated,
            title: "",
            seed,
            provider,
            version,
            health,
            state,
            hibernated,
        }
    }
}
