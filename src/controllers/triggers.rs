//! Connects the changes that caches see to the keys that a controller reconciles.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use super::Scope;
use crate::{
    landscape::{Cache, CacheState, Connection, Update},
    resources::{
        Key, Object,
        gardener::{SeedLease, Shoot},
    },
};

#[derive(Debug)]
pub enum Wake {
    One(Key),
    All,
    /// The keys that wait for a retry.
    Troubled,
}

/// Collects a controller's triggers. It starts only once each cache named here has synced.
#[derive(Debug)]
pub struct Triggers {
    wakes: mpsc::UnboundedSender<Wake>,
    caches: Vec<watch::Receiver<CacheState>>,
}

impl Triggers {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Wake>) {
        let (wakes, receiver) = mpsc::unbounded_channel();
        (Self { wakes, caches: Vec::new() }, receiver)
    }

    pub fn on<K: Object, W: IntoIterator<Item = Wake>>(
        &mut self,
        cluster: &Arc<Connection>,
        map: impl Fn(&Update<K>) -> W + Send + Sync + 'static,
    ) {
        let (cache, wakes) = (cluster.cache::<K>(), self.wakes.clone());
        self.caches.push(cache.states());
        let recovered = wakes.clone();
        cache.on_recovery(move || drop(recovered.send(Wake::Troubled)));
        cache.on_update(move |update| {
            for wake in map(update) {
                // This fails only after shutdown.
                drop(wakes.send(wake));
            }
        });
    }

    /// A change of a `K` on the seed wakes the `Owner` whose control plane it is part of.
    pub fn on_control_plane<K: Object, Owner: Object>(&mut self, seed: &Arc<Connection>, owners: Arc<Cache<Owner>>) {
        self.on(seed, move |update: &Update<K>| {
            let owners = owners.last_known();
            let keys = owners.iter().flat_map(|owners| owners.owners_of(&update.key.namespace));
            keys.cloned().map(Wake::One).collect::<Vec<_>>()
        });
    }

    /// A Shoot wakes itself if it is on this seed, or just was.
    pub fn on_shoots(&mut self, scope: &Scope) {
        let seed = scope.seed_name.clone();
        self.on(scope.garden(), move |update: &Update<Shoot>| {
            let is_here = update.sides().any(|shoot| shoot.seed_name() == Some(&seed));
            is_here.then(|| Wake::One(update.key.clone()))
        });
    }

    /// A change of the `K` that is named after this seed wakes everything.
    pub fn on_seed_object<K: Object>(&mut self, scope: &Scope) {
        let seed = scope.seed_name.clone();
        self.on(scope.garden(), move |update: &Update<K>| (update.key.name == seed).then_some(Wake::All));
    }

    /// So does a gardenlet's Lease that appears, goes or is handed over, but not its heartbeat.
    pub fn on_hand_over(&mut self, scope: &Scope) {
        let seed = scope.seed_name.clone();
        self.on(scope.garden(), move |update: &Update<SeedLease>| {
            let [old, new] = [&update.old, &update.new].map(|lease| lease.as_deref().map(Object::meta));
            (update.key.name == seed && old != new).then_some(Wake::All)
        });
    }

    /// Discards the wakes until then, which would pile up while a seed is down. The first round
    /// covers every key anyway.
    pub async fn caches_synced(&mut self, wakes: &mut mpsc::UnboundedReceiver<Wake>) {
        for state in &mut self.caches {
            loop {
                tokio::select! {
                    biased;
                    Some(_) = wakes.recv() => {}
                    _ = state.wait_for(CacheState::is_settled) => break,
                }
            }
        }
    }
}
