//! All of a cache that is the same for every view: its state, its listeners, and the changes that its watch makes.

use std::{
    any::Any,
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use super::{
    lock::{FairLock, ReadGuard},
    state::{CacheState, Stale},
    store::{AnyUpdate, Store},
    view::{AnyEntry, ViewType},
};
use crate::{
    error::{Error, Result},
    landscape::failure,
    resources::{Key, Kind, Raw, Unreadable},
};

/// How long a writer waits for its own write to arrive, before it answers anyway.
const CATCH_UP_DEADLINE: Duration = Duration::from_secs(1);

type Listener = Box<dyn Fn(&AnyUpdate) + Send + Sync>;
type RecoveryListener = Box<dyn Fn() + Send + Sync>;

struct Subscriber {
    on_update: Listener,
    on_recovery: RecoveryListener,
}

/// Keeps a subscriber subscribed. Dropping it ends the calls, and frees what they hold.
pub type Subscription = Arc<dyn Any + Send + Sync>;

/// What a reader accepts besides a cache that is fresh.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tolerance {
    Nothing,
    Unserved,
    Stale,
}

/// A cache of any view.
pub struct UntypedCache {
    /// How messages name the cluster.
    cluster: String,
    kind: Kind,
    view: ViewType,
    store: FairLock<Store>,
    state: watch::Sender<CacheState>,
    resource_version: watch::Sender<u64>,
    last_heard: Mutex<Option<Timestamp>>,
    listeners: RwLock<Vec<Listener>>,
    subscribers: RwLock<Vec<Weak<Subscriber>>>,
}

/// What readers may ask.
impl UntypedCache {
    /// The kind whose objects it holds.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// `None` while the cache knows what the cluster holds.
    pub fn staleness(&self) -> Option<Stale> {
        (!self.state.borrow().is_settled()).then(|| Stale { since: *self.last_heard.lock() })
    }

    /// Whether the cluster serves the kind. It is false only once discovery has said so.
    pub fn is_served(&self) -> bool {
        *self.state.borrow() != CacheState::NotServed
    }

    /// The present state, and each later one.
    pub fn states(&self) -> watch::Receiver<CacheState> {
        self.state.subscribe()
    }

    /// Ends once the first list has, with or without success.
    pub fn tried(&self) -> BoxFuture<'static, ()> {
        let mut state = self.states();
        Box::pin(async move { drop(state.wait_for(|state| *state != CacheState::Syncing).await) })
    }

    /// Waits briefly until a write has arrived here, so that its author reads it back.
    pub async fn catch_up(&self, resource_version: Option<u64>) {
        let Some(written) = resource_version.filter(|_| *self.state.borrow() == CacheState::Fresh) else { return };
        let mut seen = self.resource_version.subscribe();
        drop(tokio::time::timeout(CATCH_UP_DEADLINE, seen.wait_for(|seen| *seen >= written)).await);
    }

    /// Locks the objects for reading, if the state allows an answer.
    pub(super) fn read(&self, tolerance: Tolerance) -> Result<ReadGuard<'_, Store>> {
        let state = self.state.borrow().clone();
        match state {
            CacheState::Fresh => {}
            CacheState::NotServed if tolerance == Tolerance::Unserved => {}
            CacheState::Broken { has_synced: true, .. } if tolerance == Tolerance::Stale => {}
            CacheState::Broken { cause, .. } => return Err(Error::unavailable(cause.to_string()).caused_by(cause)),
            CacheState::NotServed => return Err(failure::not_served(&self.kind, &self.cluster)),
            CacheState::Syncing => {
                let message = format!("the {} of {} are not loaded yet; try again", self.kind.plural, self.cluster);
                return Err(Error::unavailable(message));
            }
        }
        Ok(self.store.read())
    }

    /// The error for an object that must exist, and does not.
    pub(super) fn not_found(&self, key: &Key) -> Error {
        failure::not_found(&self.kind, key, &self.cluster)
    }

    /// Adds a listener that lasts as long as the cache.
    pub(super) fn add_listener(&self, listener: Listener) {
        self.listeners.write().push(listener);
    }

    /// Adds listeners that last as long as the result.
    pub(super) fn add_subscriber(&self, on_update: Listener, on_recovery: RecoveryListener) -> Subscription {
        let subscriber = Arc::new(Subscriber { on_update, on_recovery });
        let mut subscribers = self.subscribers.write();
        subscribers.retain(|earlier| earlier.strong_count() > 0);
        subscribers.push(Arc::downgrade(&subscriber));
        subscriber
    }
}

/// What the watch does.
impl UntypedCache {
    /// A cache that has not synced yet. `cluster` is how messages name the cluster.
    pub fn new(cluster: String, kind: Kind, view: ViewType) -> Self {
        Self {
            cluster,
            kind,
            view,
            store: FairLock::new(Store::new(view)),
            state: watch::Sender::new(CacheState::Syncing),
            resource_version: watch::Sender::new(0),
            last_heard: Mutex::default(),
            listeners: RwLock::default(),
            subscribers: RwLock::default(),
        }
    }

    /// Reads an object as this cache's view.
    pub(in crate::landscape) fn decode(&self, raw: Raw) -> AnyEntry {
        (self.view.decode)(raw).map_err(|unreadable| {
            // One view can serve several kinds.
            let unreadable = Unreadable { kind: self.kind.name.to_string(), ..unreadable };
            tracing::warn!(cluster = self.cluster, error = unreadable.message(), "an object is unreadable");
            Arc::new(unreadable)
        })
    }

    /// Applies one watch event. `None` deletes.
    pub(in crate::landscape) fn apply(&self, key: Key, entry: Option<AnyEntry>, resource_version: u64) {
        let update = self.store.write().set(key, entry);
        self.mark_heard(Timestamp::now());
        self.resource_version.send_replace(resource_version);
        self.notify(update.as_slice());
    }

    /// Swaps in a complete list, so that readers never see part of one.
    pub(in crate::landscape) fn replace(&self, listed: BTreeMap<Key, AnyEntry>, state: CacheState) {
        let updates = self.store.write().replace(listed);
        self.settle(&updates, state);
    }

    /// Applies all that a broken watch has missed at once, which makes the cache fresh again. `None` deletes.
    pub(in crate::landscape) fn resume(&self, missed: BTreeMap<Key, Option<AnyEntry>>, resource_version: u64) {
        let mut store = self.store.write();
        let updates: Vec<_> = missed.into_iter().filter_map(|(key, entry)| store.set(key, entry)).collect();
        drop(store);
        self.resource_version.send_replace(resource_version);
        self.settle(&updates, CacheState::Fresh);
    }

    fn settle(&self, updates: &[AnyUpdate], state: CacheState) {
        self.mark_heard(Timestamp::now());
        let earlier = self.state.send_replace(state);
        // Listeners wait for the first list and then look at everything, so they are not told of it.
        if earlier.has_synced() {
            self.notify(updates);
        }
        if matches!(earlier, CacheState::Broken { .. }) {
            for subscriber in self.subscribers.read().iter().filter_map(Weak::upgrade) {
                (subscriber.on_recovery)();
            }
        }
    }

    /// Notes when the cluster has last answered.
    pub(in crate::landscape) fn mark_heard(&self, time: Timestamp) {
        *self.last_heard.lock() = Some(time);
    }

    /// Notes that the watch has failed. The objects stay, for readers who accept stale ones.
    pub(in crate::landscape) fn mark_broken(&self, cause: Error) {
        self.state.send_modify(|state| *state = CacheState::Broken { cause, has_synced: state.has_synced() });
    }

    fn notify(&self, updates: &[AnyUpdate]) {
        for listener in &*self.listeners.read() {
            updates.iter().for_each(listener);
        }
        for subscriber in self.subscribers.read().iter().filter_map(Weak::upgrade) {
            updates.iter().for_each(&subscriber.on_update);
        }
    }
}
