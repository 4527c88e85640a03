//! The objects of one kind in one cluster, as its watch last saw them.
//!
//! kube's own store cannot list one namespace, tell an unreadable object from a missing one, or
//! report what vanished during a relist, and each of those would cost us a wrong decision.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
    time::Duration,
};

use futures::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use tokio::sync::watch;

use super::connection::{not_found, not_served};
use crate::{
    error::{Error, Result},
    resources::{Key, Object, Unreadable},
};

/// How long a writer waits for its own write to arrive, before it answers anyway.
const CATCH_UP_DEADLINE: Duration = Duration::from_secs(1);

pub type Entry<K> = Result<Arc<K>, Arc<Unreadable>>;
type Listener<K> = Box<dyn Fn(&Update<K>) + Send + Sync>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// The first list has not ended yet.
    Syncing,
    Fresh,
    NotServed,
    /// The watch has failed. With `has_synced`, the objects are those last seen.
    Broken {
        cause: Error,
        has_synced: bool,
    },
}

impl State {
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Fresh | Self::NotServed)
    }

    fn has_synced(&self) -> bool {
        self.is_settled() || matches!(self, Self::Broken { has_synced: true, .. })
    }
}

/// Says that a cache's objects are old or missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stale {
    /// When the cluster last answered, if it ever has.
    pub since: Option<Timestamp>,
}

/// A change in what a view shows. A side is `None` if the object is absent or unreadable there.
#[derive(Debug)]
pub struct Update<K> {
    pub key: Key,
    pub old: Option<Arc<K>>,
    pub new: Option<Arc<K>>,
}

impl<K: Object> Update<K> {
    pub fn sides(&self) -> impl Iterator<Item = &K> {
        self.old.iter().chain(&self.new).map(Arc::as_ref)
    }

    /// True if the object has come or gone, and otherwise what `differs` says of the old and the new.
    pub fn is_news(&self, differs: impl Fn(&K, &K) -> bool) -> bool {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) if old.meta().uid == new.meta().uid => differs(old, new),
            _ => true,
        }
    }
}

pub struct Cache<K> {
    cluster: String,
    store: RwLock<Store<K>>,
    state: watch::Sender<State>,
    resource_version: watch::Sender<u64>,
    last_heard: Mutex<Option<Timestamp>>,
    listeners: RwLock<Vec<Listener<K>>>,
    subscribers: RwLock<Vec<Weak<Subscriber<K>>>>,
}

struct Subscriber<K> {
    on_update: Listener<K>,
    on_recovery: Box<dyn Fn() + Send + Sync>,
}

/// Dropping it ends the calls, and frees what they hold.
pub type Subscription = Arc<dyn std::any::Any + Send + Sync>;

struct Store<K> {
    entries: BTreeMap<Key, Entry<K>>,
    by_owned_namespace: BTreeSet<(String, Key)>,
    by_reference: BTreeMap<Key, BTreeSet<Key>>,
    unreadable: BTreeSet<Key>,
}

impl<K: Object> Cache<K> {
    pub(super) fn new(cluster: String) -> Self {
        Self {
            cluster,
            store: RwLock::new(Store {
                entries: BTreeMap::new(),
                by_owned_namespace: BTreeSet::new(),
                by_reference: BTreeMap::new(),
                unreadable: BTreeSet::new(),
            }),
            state: watch::Sender::new(State::Syncing),
            resource_version: watch::Sender::new(0),
            last_heard: Mutex::default(),
            listeners: RwLock::default(),
            subscribers: RwLock::default(),
        }
    }

    /// The objects, if the watch is working. Unknown is never passed off as empty.
    pub fn fresh(&self) -> Result<Snapshot<'_, K>> {
        let (cluster, plural) = (&self.cluster, K::KIND.plural);
        let state = self.state.borrow().clone();
        match state {
            State::Fresh => Ok(self.snapshot()),
            State::Broken { cause, .. } => Err(Error::Unavailable(cause.to_string())),
            State::Syncing => {
                Err(Error::Unavailable(format!("the {plural} of {cluster} are not loaded yet; try again")))
            }
            State::NotServed => Err(not_served::<K>(cluster)),
        }
    }

    /// Like [`Self::fresh`], for a kind whose absence from the cluster means that there are none.
    pub fn fresh_or_unserved(&self) -> Result<Snapshot<'_, K>> {
        if self.is_served() { self.fresh() } else { Ok(self.snapshot()) }
    }

    /// The objects even if the watch has failed since. For lists that say when they are stale.
    pub fn last_known(&self) -> Result<Snapshot<'_, K>> {
        let is_stale = matches!(*self.state.borrow(), State::Broken { has_synced: true, .. });
        if is_stale { Ok(self.snapshot()) } else { self.fresh() }
    }

    pub fn staleness(&self) -> Option<Stale> {
        (!self.state.borrow().is_settled()).then(|| Stale { since: *self.last_heard.lock() })
    }

    /// Ends once the first list has, with or without success.
    pub fn tried(&self) -> BoxFuture<'static, ()> {
        let mut state = self.states();
        Box::pin(async move { drop(state.wait_for(|state| *state != State::Syncing).await) })
    }

    pub(super) fn mark_heard(&self) {
        *self.last_heard.lock() = Some(Timestamp::now());
    }

    /// False only once discovery has said so.
    pub fn is_served(&self) -> bool {
        *self.state.borrow() != State::NotServed
    }

    /// Calls `listener` after each change that a view can see. It must not block.
    pub fn on_update(&self, listener: impl Fn(&Update<K>) + Send + Sync + 'static) {
        self.listeners.write().push(Box::new(listener));
    }

    /// Like [`Self::on_update`], for one who may go before the cache does. `on_recovery` is called when
    /// the watch works again after a failure.
    #[must_use]
    pub fn subscribe(
        &self,
        on_update: impl Fn(&Update<K>) + Send + Sync + 'static,
        on_recovery: impl Fn() + Send + Sync + 'static,
    ) -> Subscription {
        let subscriber = Arc::new(Subscriber { on_update: Box::new(on_update), on_recovery: Box::new(on_recovery) });
        let mut subscribers = self.subscribers.write();
        subscribers.retain(|earlier| earlier.strong_count() > 0);
        subscribers.push(Arc::downgrade(&subscriber));
        subscriber
    }

    pub fn states(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// Waits briefly until a write has arrived here, so that its author reads it back.
    pub async fn catch_up(&self, resource_version: Option<u64>) {
        let Some(written) = resource_version.filter(|_| *self.state.borrow() == State::Fresh) else { return };
        let mut seen = self.resource_version.subscribe();
        drop(tokio::time::timeout(CATCH_UP_DEADLINE, seen.wait_for(|seen| *seen >= written)).await);
    }

    fn snapshot(&self) -> Snapshot<'_, K> {
        // Two seeds can share a cache, so one reader may come here twice.
        Snapshot { cluster: &self.cluster, store: self.store.read_recursive() }
    }

    /// Applies one watch event. `None` deletes.
    pub(super) fn apply(&self, key: Key, entry: Option<Entry<K>>, resource_version: u64) {
        let update = self.store.write().set(key, entry);
        self.mark_heard();
        self.resource_version.send_replace(resource_version);
        self.notify(update.as_slice());
    }

    /// Swaps in a complete list, so that readers never see part of one.
    pub(super) fn replace(&self, mut listed: BTreeMap<Key, Entry<K>>, state: State) {
        let updates: Vec<Update<K>> = {
            let mut store = self.store.write();
            let keys: BTreeSet<Key> = store.entries.keys().chain(listed.keys()).cloned().collect();
            keys.into_iter().filter_map(|key| store.set(key.clone(), listed.remove(&key))).collect()
        };
        self.mark_heard();
        // Listeners wait for the first list and then look at everything, so it is no news to them.
        let earlier = self.state.send_replace(state);
        if earlier.has_synced() {
            self.notify(&updates);
        }
        if matches!(earlier, State::Broken { .. }) {
            self.subscribers.read().iter().filter_map(Weak::upgrade).for_each(|it| (it.on_recovery)());
        }
    }

    pub(super) fn mark_broken(&self, cause: Error) {
        self.state.send_modify(|state| {
            *state = State::Broken { cause, has_synced: state.has_synced() };
        });
    }

    fn notify(&self, updates: &[Update<K>]) {
        for listener in &*self.listeners.read() {
            updates.iter().for_each(listener);
        }
        for subscriber in self.subscribers.read().iter().filter_map(Weak::upgrade) {
            updates.iter().for_each(&subscriber.on_update);
        }
    }
}

impl<K: Object> Store<K> {
    fn set(&mut self, key: Key, entry: Option<Entry<K>>) -> Option<Update<K>> {
        if self.entries.get(&key) == entry.as_ref() {
            return None;
        }
        if matches!(entry, Some(Err(_))) {
            self.unreadable.insert(key.clone());
        } else {
            self.unreadable.remove(&key);
        }
        let new = entry.clone().and_then(Result::ok);
        let old = match entry {
            Some(entry) => self.entries.insert(key.clone(), entry),
            None => self.entries.remove(&key),
        }
        .and_then(Result::ok);
        if let Some(namespace) = old.as_deref().and_then(K::owned_namespace) {
            self.by_owned_namespace.remove(&(namespace.to_owned(), key.clone()));
        }
        if let Some(namespace) = new.as_deref().and_then(K::owned_namespace) {
            self.by_owned_namespace.insert((namespace.to_owned(), key.clone()));
        }
        self.follow_references(&key, [&old, &new].map(|side| side.as_deref().map(K::references).unwrap_or_default()));
        Some(Update { key, old, new })
    }

    fn follow_references(&mut self, key: &Key, [old, new]: [Vec<Key>; 2]) {
        for target in old.iter().filter(|target| !new.contains(target)) {
            if self.by_reference.get_mut(target).is_some_and(|all| all.remove(key) && all.is_empty()) {
                self.by_reference.remove(target);
            }
        }
        for target in new.into_iter().filter(|target| !old.contains(target)) {
            self.by_reference.entry(target).or_default().insert(key.clone());
        }
    }
}

/// A consistent look at a cache. It holds up the watch, so it cannot be kept across an `.await`.
pub struct Snapshot<'a, K> {
    cluster: &'a str,
    store: RwLockReadGuard<'a, Store<K>>,
}

impl<K: Object> Snapshot<'_, K> {
    pub fn get(&self, key: &Key) -> Result<Option<Arc<K>>> {
        self.store.entries.get(key).map(readable).transpose()
    }

    /// Like [`Self::get`], for an object that must exist.
    pub fn require(&self, key: &Key) -> Result<Arc<K>> {
        self.get(key)?.ok_or_else(|| not_found::<K>(key, self.cluster))
    }

    /// The entries of one namespace in key order, or all of them for `""`.
    pub fn entries<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = (&'a Key, &'a Entry<K>)> {
        (self.store.entries.range(Key::new(namespace, "")..))
            .take_while(move |(key, _)| namespace.is_empty() || key.namespace == namespace)
    }

    pub fn entry(&self, key: &Key) -> Option<(&Key, &Entry<K>)> {
        self.store.entries.get_key_value(key)
    }

    pub fn unreadable(&self) -> Vec<Arc<Unreadable>> {
        self.store.unreadable.iter().filter_map(|key| self.store.entries.get(key)?.clone().err()).collect()
    }

    /// For counts and hints, which can do without an unreadable object.
    pub fn readable(&self) -> impl Iterator<Item = &Arc<K>> {
        self.store.entries.values().flatten()
    }

    /// Fails if any object is unreadable, since the rest would pass for all of them.
    pub fn list(&self, namespace: &str) -> Result<Vec<Arc<K>>> {
        self.select(namespace, |_| true)
    }

    /// Like [`Self::list`], but only the objects that `keep` accepts.
    pub fn select(&self, namespace: &str, keep: impl Fn(&K) -> bool) -> Result<Vec<Arc<K>>> {
        let kept = self.entries(namespace).filter(|(_, entry)| entry.as_deref().map_or(true, &keep));
        kept.map(|(_, entry)| readable(entry)).collect()
    }

    /// The readable objects that have `target` among their [`Object::references`].
    pub fn referrers(&self, target: &Key) -> impl Iterator<Item = &Key> + use<'_, K> {
        self.store.by_reference.get(target).into_iter().flatten()
    }

    /// Like [`Self::select`], among [`Self::referrers`]. Any unreadable object might be one of them.
    pub fn select_referring(&self, target: &Key, keep: impl Fn(&K) -> bool) -> Result<Vec<Arc<K>>> {
        let entries =
            self.store.unreadable.iter().chain(self.referrers(target)).filter_map(|key| self.store.entries.get(key));
        entries.filter(|entry| entry.as_deref().map_or(true, &keep)).map(readable).collect()
    }

    /// The keys of the readable objects that `keep` accepts.
    pub fn keys(&self, keep: impl Fn(&K) -> bool) -> Vec<Key> {
        self.entries("").filter(|(_, entry)| entry.as_deref().is_ok_and(&keep)).map(|(key, _)| key.clone()).collect()
    }

    /// The objects that this namespace belongs to; normally one.
    pub fn owners_of<'a>(&'a self, owned: &'a str) -> impl Iterator<Item = &'a Key> {
        (self.store.by_owned_namespace.range((owned.to_owned(), Key::default())..))
            .take_while(move |(namespace, _)| namespace == owned)
            .map(|(_, key)| key)
    }
}

fn readable<K>(entry: &Entry<K>) -> Result<Arc<K>> {
    entry.clone().map_err(|unreadable| Arc::unwrap_or_clone(unreadable).into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        resources::gardener::Shoot,
        testing::{seeded, view},
    };

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_index_finds_what_a_scan_would(events in prop::collection::vec(("[ab]", prop::option::of(("[xy]?", "[xy]?"))), 0..12)) {
            let cache = Cache::<Shoot>::new(String::new());
            for (name, seeds) in events {
                let shoot = |(old, new)| json!({"metadata": {"name": name}, "spec": {"seedName": new}, "status": {"seedName": old}});
                cache.apply(Key::cluster_scoped(&name), seeds.map(|seeds| Ok(Arc::new(view(shoot(seeds))))), 1);
            }
            let (all, seed) = (cache.snapshot(), Key::cluster_scoped("x"));
            prop_assert_eq!(all.select_referring(&seed, |_| true), all.select("", |shoot| shoot.references().contains(&seed)));
            prop_assert!(all.store.by_reference.values().all(|referrers| !referrers.is_empty()));
        }
    }
}
