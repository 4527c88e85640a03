//! Connects the changes that caches see to the keys that a controller reconciles.

use std::{sync::Arc, time::Duration};

use tokio::sync::mpsc;

use super::scope::Scope;
use crate::{
    landscape::{Cache, CacheState, Connection, Subscription, UntypedCache, Update},
    resources::{
        Key, Kind, View,
        gardener::{SeedLease, Shoot},
    },
};

/// Which keys a change has a controller reconcile.
#[derive(Clone, Debug)]
pub enum Wake {
    /// This key, now.
    One(Key),
    /// This key, after at most this long. Further wakes until then add nothing.
    Within(Key, Duration),
    /// Every key that the controller answers for.
    All,
    /// The keys that wait for a retry, or for something else to go away.
    Unsettled,
}

/// Collects a controller's triggers. The controller starts only once each cache named here has synced.
#[must_use]
pub struct Triggers {
    /// The cluster that the next trigger watches.
    cluster: Arc<Connection>,
    sender: mpsc::UnboundedSender<Wake>,
    wakes: mpsc::UnboundedReceiver<Wake>,
    caches: Vec<Arc<UntypedCache>>,
    subscriptions: Vec<Subscription>,
}

/// Turns a change into wakes, and sends them.
type Handler<K> = Box<dyn Fn(&Update<K>, &mpsc::UnboundedSender<Wake>) + Send + Sync>;

impl Triggers {
    /// No triggers yet. Those that follow watch `cluster`.
    pub fn within(cluster: &Arc<Connection>) -> Self {
        let (sender, wakes) = mpsc::unbounded_channel();
        Self { cluster: Arc::clone(cluster), sender, wakes, caches: Vec::new(), subscriptions: Vec::new() }
    }

    /// The triggers that follow watch another cluster.
    pub fn and_within(self, cluster: &Arc<Connection>) -> Self {
        Self { cluster: Arc::clone(cluster), ..self }
    }

    /// A change of a `K` wakes what `map` gives for it. `map` runs in the watch, so it must be quick.
    pub fn on<K: View, W: IntoIterator<Item = Wake>>(
        self,
        map: impl Fn(&Update<K>) -> W + Send + Sync + 'static,
    ) -> Self {
        self.on_kind(&K::KIND, map)
    }

    /// Like [`Self::on`], for a view that fits several kinds.
    pub fn on_kind<K: View, W: IntoIterator<Item = Wake>>(
        self,
        kind: &Kind,
        map: impl Fn(&Update<K>) -> W + Send + Sync + 'static,
    ) -> Self {
        self.require(kind, handler(map))
    }

    /// Like [`Self::on_kind`], for changes that only spare the controller the wait for its timer.
    ///
    /// Nothing may read this cache. The controller does not wait for it, and works without the right to watch it.
    pub fn hinted_by<K: View, W: IntoIterator<Item = Wake>>(
        self,
        kind: &Kind,
        map: impl Fn(&Update<K>) -> W + Send + Sync + 'static,
    ) -> Self {
        let cache = self.cluster.optional_cache_of(kind);
        self.subscribe(&cache, handler(map))
    }

    /// Any change of a `K` wakes that object.
    pub fn on_change<K: View>(self) -> Self {
        self.on(|update: &Update<K>| Some(Wake::One(update.key.clone())))
    }

    /// A `K` is woken when it comes or goes, and when `is_relevant` holds for its old and new state.
    pub fn on_change_if<K: View>(self, is_relevant: fn(&K, &K) -> bool) -> Self {
        self.on(move |update: &Update<K>| update.differs_by(is_relevant).then(|| Wake::One(update.key.clone())))
    }

    /// Any change of a `K` has the same effect.
    pub fn on_any<K: View>(self, wake: Wake) -> Self {
        self.on(move |_: &Update<K>| Some(wake.clone()))
    }

    /// A change of a `K` wakes what it refers to, and what it referred to just before.
    pub fn on_reference<K: View, Keys: IntoIterator<Item = Key> + 'static>(self, targets: fn(&K) -> Keys) -> Self {
        self.on(move |update: &Update<K>| {
            let mut keys = targets_of(update.old.as_deref(), targets);
            keys.append(&mut targets_of(update.new.as_deref(), targets));
            wake_each(keys)
        })
    }

    /// A `K` wakes what it has stopped referring to, as when it is deleted.
    pub fn on_dropped_reference<K: View, Keys: IntoIterator<Item = Key> + 'static>(
        self,
        targets: fn(&K) -> Keys,
    ) -> Self {
        self.on(move |update: &Update<K>| {
            wake_dropped(targets_of(update.old.as_deref(), targets), &targets_of(update.new.as_deref(), targets))
        })
    }

    /// The work reads the cache of `K`, but its changes wake nothing.
    pub fn reading<K: View>(self) -> Self {
        self.on(|_: &Update<K>| None)
    }

    /// A change of a `K` wakes the `Owner` of its namespace.
    pub fn on_owned_namespace<K: View, Owner: View>(self, owners: Arc<Cache<Owner>>) -> Self {
        self.on(move |update: &Update<K>| wake_owners(&owners, &update.key.namespace))
    }

    /// Any change of a Shoot wakes it, if it is on this seed or just was.
    pub fn on_shoots(self, scope: &Scope) -> Self {
        let is_here = scope.hosts();
        self.on(move |update: &Update<Shoot>| update.sides().any(&is_here).then(|| Wake::One(update.key.clone())))
    }

    /// A change of the `K` that is named after this seed wakes everything.
    pub fn on_seed_object<K: View>(self, scope: &Scope) -> Self {
        let seed = scope.seed_name.clone();
        self.on(move |update: &Update<K>| (update.key.name == seed).then_some(Wake::All))
    }

    /// The seed's Lease wakes everything when it appears, goes or is handed over, but not by its heartbeat.
    pub fn on_hand_over(self, scope: &Scope) -> Self {
        let seed = scope.seed_name.clone();
        self.on(move |update: &Update<SeedLease>| {
            (update.key.name == seed && update.differs_by(|old, new| old.metadata != new.metadata)).then_some(Wake::All)
        })
    }

    fn require<K: View>(mut self, kind: &Kind, handler: Handler<K>) -> Self {
        let cache = self.cluster.cache_of(kind);
        self.caches.push(cache.untyped());
        self.subscribe(&cache, handler)
    }

    fn subscribe<K: View>(mut self, cache: &Cache<K>, handler: Handler<K>) -> Self {
        let sender = self.sender.clone();
        let subscription = cache.subscribe(move |update| handler(update, &sender), self.on_recovery());
        self.subscriptions.push(subscription);
        self
    }

    /// A reconcile may have failed only because a watch was down.
    fn on_recovery(&self) -> Box<dyn Fn() + Send + Sync> {
        let sender = self.sender.clone();
        Box::new(move || drop(sender.send(Wake::Unsettled)))
    }
}

/// What the runner does with the triggers.
impl Triggers {
    /// The caches that the controller waits for.
    pub(super) fn caches(&self) -> &[Arc<UntypedCache>] {
        &self.caches
    }

    /// The wakes, in the order in which they came.
    pub(super) fn wakes(&mut self) -> &mut mpsc::UnboundedReceiver<Wake> {
        &mut self.wakes
    }

    /// Waits until every cache has synced.
    ///
    /// It discards the wakes until then, which would pile up while a seed is down. The first round covers every key.
    pub(super) async fn caches_synced(&mut self) {
        for cache in &self.caches {
            let mut state = cache.states();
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

fn handler<K: View, W: IntoIterator<Item = Wake>>(map: impl Fn(&Update<K>) -> W + Send + Sync + 'static) -> Handler<K> {
    Box::new(move |update, sender| {
        for wake in map(update) {
            // It fails only while the controller is being dropped.
            drop(sender.send(wake));
        }
    })
}

fn targets_of<K, Keys: IntoIterator<Item = Key>>(object: Option<&K>, targets: fn(&K) -> Keys) -> Vec<Key> {
    object.map(|object| targets(object).into_iter().collect()).unwrap_or_default()
}

fn wake_each(keys: Vec<Key>) -> Vec<Wake> {
    keys.into_iter().map(Wake::One).collect()
}

fn wake_dropped(mut old: Vec<Key>, new: &[Key]) -> Vec<Wake> {
    old.retain(|key| !new.contains(key));
    wake_each(old)
}

/// Wakes the objects that a namespace belongs to.
pub fn wake_owners<K: View>(owners: &Cache<K>, namespace: &str) -> Vec<Wake> {
    let Ok(owners) = owners.last_known() else { return Vec::new() };
    wake_each(owners.owners_of(namespace).cloned().collect())
}

/// Wakes the objects of one namespace, or of all for `""`, that `is_affected` accepts.
pub fn wake_matching<K: View>(cache: &Cache<K>, namespace: &str, is_affected: impl Fn(&K) -> bool) -> Vec<Wake> {
    let Ok(objects) = cache.last_known() else { return Vec::new() };
    wake_each(objects.keys_in(namespace, &is_affected))
}
