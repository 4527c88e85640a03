//! Connects the changes that caches see to the keys that a controller reconciles.

use std::{sync::Arc, time::Duration};

use tokio::sync::{mpsc, watch};

use super::Scope;
use crate::{
    landscape::{Cache, CacheState, Connection, Subscription, Update},
    resources::{
        Key, Object,
        gardener::{SeedLease, Shoot},
    },
};

#[derive(Clone, Debug)]
pub enum Wake {
    One(Key),
    /// After at most this long. Further wakes until then add nothing.
    Within(Key, Duration),
    All,
    /// The keys that wait for a retry, or for something else to go away.
    Troubled,
}

/// Collects a controller's triggers. It starts only once each cache named here has synced.
#[derive(Debug)]
#[must_use]
pub struct Triggers {
    /// The one that the next trigger watches.
    cluster: Arc<Connection>,
    sender: mpsc::UnboundedSender<Wake>,
    wakes: mpsc::UnboundedReceiver<Wake>,
    /// With the plural of each one's kind.
    pub caches: Vec<(String, watch::Receiver<CacheState>)>,
    subscriptions: Vec<Subscription>,
}

impl Triggers {
    pub fn within(cluster: &Arc<Connection>) -> Self {
        let (sender, wakes) = mpsc::unbounded_channel();
        Self { cluster: Arc::clone(cluster), sender, wakes, caches: Vec::new(), subscriptions: Vec::new() }
    }

    pub fn and_within(self, cluster: &Arc<Connection>) -> Self {
        Self { cluster: Arc::clone(cluster), ..self }
    }

    pub fn on<K: Object, W: IntoIterator<Item = Wake>>(
        mut self,
        map: impl Fn(&Update<K>) -> W + Send + Sync + 'static,
    ) -> Self {
        let (cache, wakes) = (self.cluster.cache::<K>(), self.sender.clone());
        self.caches.push((K::KIND.plural.into_owned(), cache.states()));
        let recovered = wakes.clone();
        self.subscriptions.push(cache.subscribe(
            move |update| map(update).into_iter().for_each(|wake| drop(wakes.send(wake))),
            move || drop(recovered.send(Wake::Troubled)),
        ));
        self
    }

    /// A `K` wakes itself.
    pub fn on_own<K: Object>(self) -> Self {
        self.on(|update: &Update<K>| Some(Wake::One(update.key.clone())))
    }

    /// A `K` wakes itself when it comes or goes, and when `is_news` holds for its old and new state.
    pub fn on_own_if<K: Object>(self, is_news: fn(&K, &K) -> bool) -> Self {
        self.on(move |update: &Update<K>| update.is_news(is_news).then(|| Wake::One(update.key.clone())))
    }

    /// Any change of a `K`.
    pub fn on_any<K: Object>(self, wake: Wake) -> Self {
        self.on(move |_: &Update<K>| Some(wake.clone()))
    }

    /// A `K` wakes what it names, or named just before.
    pub fn on_naming<K: Object, Keys: IntoIterator<Item = Key> + 'static>(self, named: fn(&K) -> Keys) -> Self {
        self.on(move |update: &Update<K>| update.sides().flat_map(named).map(Wake::One).collect::<Vec<_>>())
    }

    /// A `K` wakes what it has stopped naming.
    pub fn on_letting_go<K: Object, Keys: IntoIterator<Item = Key> + 'static>(self, named: fn(&K) -> Keys) -> Self {
        self.on(move |update: &Update<K>| {
            let [old, new] =
                [&update.old, &update.new].map(|side| side.as_deref().into_iter().flat_map(named).collect::<Vec<_>>());
            old.into_iter().filter(move |key| !new.contains(key)).map(Wake::One)
        })
    }

    /// A `K` is read, but wakes nothing.
    pub fn reading<K: Object>(self) -> Self {
        self.on(|_: &Update<K>| None)
    }

    /// A change of a `K` wakes the `Owner` of its namespace.
    pub fn on_owned_namespace<K: Object, Owner: Object>(self, owners: Arc<Cache<Owner>>) -> Self {
        self.on(move |update: &Update<K>| owners_of(&owners, &update.key.namespace))
    }

    /// A Shoot wakes itself if it is on this seed, or just was.
    pub fn on_shoots(self, scope: &Scope) -> Self {
        let is_here = scope.hosts();
        self.on(move |update: &Update<Shoot>| update.sides().any(&is_here).then(|| Wake::One(update.key.clone())))
    }

    /// A change of the `K` that is named after this seed wakes everything.
    pub fn on_seed_object<K: Object>(self, scope: &Scope) -> Self {
        let seed = scope.seed_name.clone();
        self.on(move |update: &Update<K>| (update.key.name == seed).then_some(Wake::All))
    }

    /// So does a gardenlet's Lease that appears, goes or is handed over, but not its heartbeat.
    pub fn on_hand_over(self, scope: &Scope) -> Self {
        let seed = scope.seed_name.clone();
        self.on(move |update: &Update<SeedLease>| {
            (update.key.name == seed && update.is_news(|old, new| old.metadata != new.metadata)).then_some(Wake::All)
        })
    }

    pub async fn next(&mut self) -> Option<Wake> {
        self.wakes.recv().await
    }

    /// Discards the wakes until then, which would pile up while a seed is down. The first round
    /// covers every key anyway.
    pub async fn caches_synced(&mut self) {
        for (_, state) in &mut self.caches {
            loop {
                tokio::select! {
                    biased;
                    Some(_) = self.wakes.recv() => {}
                    _ = state.wait_for(CacheState::is_settled) => break,
                }
            }
        }
    }
}

/// Wakes the objects that a namespace belongs to.
pub fn owners_of<K: Object>(owners: &Cache<K>, namespace: &str) -> Vec<Wake> {
    owners.last_known().iter().flat_map(|owners| owners.owners_of(namespace)).cloned().map(Wake::One).collect()
}

/// Wakes the objects of one namespace, or of all for `""`, that `is_affected` accepts.
pub fn those_in<K: Object>(cache: &Cache<K>, namespace: &str, is_affected: impl Fn(&K) -> bool) -> Vec<Wake> {
    let objects = cache.last_known();
    let entries = objects.iter().flat_map(|objects| objects.entries(namespace));
    entries
        .filter(|(_, entry)| entry.as_deref().is_ok_and(&is_affected))
        .map(|(key, _)| Wake::One(key.clone()))
        .collect()
}
