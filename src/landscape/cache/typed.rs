//! The typed face of a cache. All of this is compiled once for each view, so keep it thin.

use std::{marker::PhantomData, ops::Deref, sync::Arc};

use super::{
    lock::ReadGuard,
    store::{AnyUpdate, Store},
    untyped::{Subscription, Tolerance, UntypedCache},
    view::{Entry, Slots, downcast},
};
use crate::{
    error::{Error, Result},
    resources::{Key, Unreadable, View},
};

/// The cached objects of one kind, as the view `K`. It derefs to what is the same for every view, such as its state.
pub struct Cache<K> {
    untyped: Arc<UntypedCache>,
    view: PhantomData<fn() -> K>,
}

impl<K> Deref for Cache<K> {
    type Target = UntypedCache;

    fn deref(&self) -> &UntypedCache {
        &self.untyped
    }
}

impl<K: View> Cache<K> {
    /// Gives access to a cache that was made for the view `K`.
    pub(in crate::landscape) fn new(untyped: Arc<UntypedCache>) -> Arc<Self> {
        Arc::new(Self { untyped, view: PhantomData })
    }

    /// The same cache, for one who needs only its state.
    pub fn untyped(&self) -> Arc<UntypedCache> {
        Arc::clone(&self.untyped)
    }

    /// The objects, if the watch is working. Unknown is never passed off as empty.
    pub fn fresh(&self) -> Result<Snapshot<'_, K>> {
        self.snapshot(Tolerance::Nothing)
    }

    /// Like [`Self::fresh`], for a kind whose absence from the cluster means that there are none.
    pub fn fresh_or_unserved(&self) -> Result<Snapshot<'_, K>> {
        self.snapshot(Tolerance::Unserved)
    }

    /// The objects even if the watch has failed since. This is for lists that say when they are stale.
    pub fn last_known(&self) -> Result<Snapshot<'_, K>> {
        self.snapshot(Tolerance::Stale)
    }

    fn snapshot(&self, tolerance: Tolerance) -> Result<Snapshot<'_, K>> {
        Ok(Snapshot { cache: &self.untyped, store: self.untyped.read(tolerance)?, view: PhantomData })
    }

    /// Calls `listener` after each change that a view can see. It must not block.
    pub fn on_update(&self, listener: impl Fn(&Update<K>) + Send + Sync + 'static) {
        self.untyped.add_listener(Box::new(move |update| listener(&Update::new(update))));
    }

    /// Like [`Self::on_update`], for one who may go before the cache does. `on_recovery` is called when
    /// the watch works again after a failure.
    #[must_use]
    pub fn subscribe(
        &self,
        on_update: impl Fn(&Update<K>) + Send + Sync + 'static,
        on_recovery: Box<dyn Fn() + Send + Sync>,
    ) -> Subscription {
        self.untyped.add_subscriber(Box::new(move |update| on_update(&Update::new(update))), on_recovery)
    }
}

/// A change in what a view shows. A side is `None` if the object is absent or unreadable there.
#[derive(Debug)]
pub struct Update<K> {
    pub key: Key,
    pub old: Option<Arc<K>>,
    pub new: Option<Arc<K>>,
}

impl<K: View> Update<K> {
    fn new(AnyUpdate { key, old, new }: &AnyUpdate) -> Self {
        Self { key: key.clone(), old: old.clone().and_then(downcast), new: new.clone().and_then(downcast) }
    }

    /// The old object and then the new one, as far as they exist.
    pub fn sides(&self) -> impl Iterator<Item = &K> {
        self.old.as_deref().into_iter().chain(self.new.as_deref())
    }

    /// True if the object has come or gone, and otherwise what `differs` says of the old and the new.
    pub fn differs_by(&self, differs: impl Fn(&K, &K) -> bool) -> bool {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) if old.meta().uid == new.meta().uid => differs(old, new),
            _ => true,
        }
    }
}

/// A consistent look at a cache.
///
/// It holds up the watch, and later readers wait behind that. So it cannot be kept across an `.await`, and long work
/// takes the objects out first.
pub struct Snapshot<'a, K> {
    cache: &'a UntypedCache,
    store: ReadGuard<'a, Store>,
    view: PhantomData<fn() -> K>,
}

impl<K: View> Snapshot<'_, K> {
    /// The object with this key. It fails if that is unreadable.
    pub fn get(&self, key: &Key) -> Result<Option<Arc<K>>> {
        match self.entry(key) {
            Some((_, Ok(object))) => Ok(Some(Arc::clone(object))),
            Some((_, Err(unreadable))) => Err(refuse(unreadable)),
            None => Ok(None),
        }
    }

    /// Like [`Self::get`], for an object that must exist.
    pub fn require(&self, key: &Key) -> Result<Arc<K>> {
        self.get(key)?.ok_or_else(|| self.cache.not_found(key))
    }

    /// The entry with this key, whether it is readable or not.
    pub fn entry(&self, key: &Key) -> Option<(&Key, &Entry<K>)> {
        let (key, slot) = self.store.find(key)?;
        Some((key, self.slots().get(slot)?.as_ref()?))
    }

    /// The entries of one namespace in key order, or all of them for `""`.
    pub fn entries<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = (&'a Key, &'a Entry<K>)> {
        let slots = self.slots();
        self.store.range(namespace).filter_map(|(key, slot)| Some((key, slots.get(slot)?.as_ref()?)))
    }

    /// The readable objects whose keys sort after `key`, in key order.
    pub fn readable_after(&self, key: &Key) -> impl Iterator<Item = &Arc<K>> + use<'_, K> {
        let slots = self.slots();
        self.store.after(key).filter_map(|(_, slot)| slots.get(slot)?.as_ref()?.as_ref().ok())
    }

    /// How many objects are readable.
    pub fn count_readable(&self) -> usize {
        self.store.count_readable()
    }

    /// Why each unreadable object is so.
    pub fn unreadable(&self) -> Vec<Arc<Unreadable>> {
        self.store.unreadable()
    }

    /// The readable objects in key order. This is for counts and hints, which can do without the others.
    pub fn readable(&self) -> impl Iterator<Item = &Arc<K>> {
        self.entries("").filter_map(|(_, entry)| entry.as_ref().ok())
    }

    /// The objects of one namespace, or all for `""`. It fails if one is unreadable, since the rest would pass for all.
    pub fn list(&self, namespace: &str) -> Result<Vec<Arc<K>>> {
        self.select(namespace, |_| true)
    }

    /// Like [`Self::list`], but only the objects that `keep` accepts.
    pub fn select(&self, namespace: &str, keep: impl Fn(&K) -> bool) -> Result<Vec<Arc<K>>> {
        self.select_among(&mut self.store.range(namespace).map(slot_number), &keep)
    }

    /// The keys of the readable objects that have `target` among their [`View::references`].
    pub fn referrers(&self, target: &Key) -> impl Iterator<Item = &Key> + use<'_, K> {
        self.store.referrers(target)
    }

    /// Like [`Self::select`], among [`Self::referrers`]. Any unreadable object might be one of them.
    pub fn select_referring(&self, target: &Key, keep: impl Fn(&K) -> bool) -> Result<Vec<Arc<K>>> {
        self.select_among(&mut self.store.possible_referrers(target).into_iter(), &keep)
    }

    /// The keys of the readable objects that `keep` accepts.
    pub fn keys(&self, keep: impl Fn(&K) -> bool) -> Vec<Key> {
        self.keys_in("", &keep)
    }

    /// Like [`Self::keys`], for one namespace.
    pub fn keys_in(&self, namespace: &str, keep: &dyn Fn(&K) -> bool) -> Vec<Key> {
        let slots = self.slots();
        let mut keys = Vec::new();
        for (key, slot) in self.store.range(namespace) {
            if matches!(slots.get(slot), Some(Some(Ok(object))) if keep(object)) {
                keys.push(key.clone());
            }
        }
        keys
    }

    /// Like [`Self::keys`], without copying them. This is for one who keeps the keys of the whole fleet.
    pub fn shared_keys(&self, keep: &dyn Fn(&K) -> bool) -> Vec<Arc<Key>> {
        let slots = self.slots();
        let is_kept = |slot: usize| matches!(slots.get(slot), Some(Some(Ok(object))) if keep(object));
        self.store.shared_keys(&is_kept)
    }

    /// The keys of the objects that this namespace belongs to. Normally there is one.
    pub fn owners_of<'a>(&'a self, owned: &'a str) -> impl Iterator<Item = &'a Key> {
        self.store.owners_of(owned)
    }

    fn select_among(&self, among: &mut dyn Iterator<Item = usize>, keep: &dyn Fn(&K) -> bool) -> Result<Vec<Arc<K>>> {
        let slots = self.slots();
        let mut kept = Vec::new();
        for slot in among {
            match slots.get(slot) {
                Some(Some(Ok(object))) if keep(object) => kept.push(Arc::clone(object)),
                Some(Some(Err(unreadable))) => return Err(refuse(unreadable)),
                _ => {}
            }
        }
        Ok(kept)
    }

    #[expect(clippy::expect_used, reason = "a connection finds a cache by the type of its view")]
    fn slots(&self) -> &[Option<Entry<K>>] {
        self.store.slots().downcast_ref::<Slots<K>>().expect("a cache is read as its own view")
    }
}

fn slot_number((_, slot): (&Key, usize)) -> usize {
    slot
}

fn refuse(unreadable: &Unreadable) -> Error {
    unreadable.clone().into()
}
