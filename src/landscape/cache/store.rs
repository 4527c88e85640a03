//! The entries of one cache, and the indexes by which they are found.

use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::Arc,
};

use super::view::{AnyEntry, AnySlots, AnyView, ViewType};
use crate::resources::{Key, Unreadable};

/// A change of one entry. A side is `None` if the object is absent or unreadable there.
pub(super) struct AnyUpdate {
    pub key: Key,
    pub old: Option<Arc<dyn AnyView>>,
    pub new: Option<Arc<dyn AnyView>>,
}

/// Keeps each entry in a numbered slot. Only the slots know the view, so that the maps are compiled once.
pub(super) struct Store {
    slots: Box<dyn AnySlots>,
    free_slots: Vec<usize>,
    /// The indexes share these keys.
    slot_by_key: BTreeMap<Arc<Key>, usize>,
    by_owned_namespace: BTreeSet<(Box<str>, Arc<Key>)>,
    by_reference: BTreeMap<Key, BTreeSet<Arc<Key>>>,
    unreadable: BTreeSet<Key>,
}

impl Store {
    /// An empty store for objects of `view`.
    pub fn new(view: ViewType) -> Self {
        Self {
            slots: (view.new_slots)(),
            free_slots: Vec::new(),
            slot_by_key: BTreeMap::new(),
            by_owned_namespace: BTreeSet::new(),
            by_reference: BTreeMap::new(),
            unreadable: BTreeSet::new(),
        }
    }

    /// The slots, for a reader who knows their view.
    pub fn slots(&self) -> &dyn Any {
        &*self.slots
    }

    /// The stored key that equals `key`, and its slot.
    pub fn find(&self, key: &Key) -> Option<(&Key, usize)> {
        self.slot_by_key.get_key_value(key).map(|(key, slot)| (&**key, *slot))
    }

    /// The keys of one namespace, or of all for `""`, in order and with their slots.
    pub fn range<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = (&'a Key, usize)> {
        self.slot_by_key
            .range::<Key, _>(Key::new(namespace, "")..)
            .take_while(move |(key, _)| namespace.is_empty() || key.namespace == namespace)
            .map(|(key, slot)| (&**key, *slot))
    }

    /// The keys that sort after `key`, in order and with their slots.
    pub fn after(&self, key: &Key) -> impl Iterator<Item = (&Key, usize)> + use<'_> {
        self.slot_by_key.range::<Key, _>((Bound::Excluded(key), Bound::Unbounded)).map(|(key, slot)| (&**key, *slot))
    }

    /// The keys whose slots `keep` accepts, as the store holds them.
    pub fn shared_keys(&self, keep: &dyn Fn(usize) -> bool) -> Vec<Arc<Key>> {
        self.slot_by_key.iter().filter(|(_, slot)| keep(**slot)).map(|(key, _)| Arc::clone(key)).collect()
    }

    /// How many objects are readable.
    pub fn count_readable(&self) -> usize {
        self.slot_by_key.len() - self.unreadable.len()
    }

    /// Why each unreadable object is so.
    pub fn unreadable(&self) -> Vec<Arc<Unreadable>> {
        self.unreadable.iter().filter_map(|key| self.entry(key)?.err()).collect()
    }

    /// The keys of the readable objects that refer to `target`.
    pub fn referrers(&self, target: &Key) -> impl Iterator<Item = &Key> + use<'_> {
        self.by_reference.get(target).into_iter().flatten().map(|key| &**key)
    }

    /// The slots of all objects that may refer to `target`, which the unreadable ones may too.
    pub fn possible_referrers(&self, target: &Key) -> Vec<usize> {
        let keys = self.unreadable.iter().chain(self.referrers(target));
        keys.filter_map(|key| self.slot_by_key.get(key).copied()).collect()
    }

    /// The keys of the objects to which a namespace belongs.
    pub fn owners_of<'a>(&'a self, owned: &'a str) -> impl Iterator<Item = &'a Key> {
        self.by_owned_namespace
            .range((owned.into(), Arc::default())..)
            .take_while(move |(namespace, _)| **namespace == *owned)
            .map(|(_, key)| &**key)
    }

    /// Makes the store hold exactly `listed`, and returns what that has changed.
    pub fn replace(&mut self, listed: BTreeMap<Key, AnyEntry>) -> Vec<AnyUpdate> {
        let gone = self.slot_by_key.keys().filter(|key| !listed.contains_key(key));
        let gone: Vec<_> = gone.map(|key| (Key::clone(key), None)).collect();
        let present = listed.into_iter().map(|(key, entry)| (key, Some(entry)));
        gone.into_iter().chain(present).filter_map(|(key, entry)| self.set(key, entry)).collect()
    }

    /// Stores an entry, or removes it for `None`. Returns `None` if the view shows no change.
    pub fn set(&mut self, key: Key, entry: Option<AnyEntry>) -> Option<AnyUpdate> {
        let earlier = self.entry(&key);
        if is_same(earlier.as_ref(), entry.as_ref()) {
            return None;
        }
        if matches!(entry, Some(Err(_))) {
            self.unreadable.insert(key.clone());
        } else {
            self.unreadable.remove(&key);
        }
        let shared_key = self.put(&key, entry.clone());
        let update = AnyUpdate { key, old: earlier.and_then(Result::ok), new: entry.and_then(Result::ok) };
        self.index_owned_namespace(&shared_key, &update);
        self.index_references(&shared_key, &update);
        Some(update)
    }

    fn entry(&self, key: &Key) -> Option<AnyEntry> {
        self.slots.entry(*self.slot_by_key.get(key)?)
    }

    /// Returns the key as the store holds it.
    fn put(&mut self, key: &Key, entry: Option<AnyEntry>) -> Arc<Key> {
        let known = self.slot_by_key.get_key_value(key).map(|(key, slot)| (Arc::clone(key), *slot));
        let (key, slot) = known.unwrap_or_else(|| self.take_slot(key));
        if entry.is_none() {
            self.slot_by_key.remove(&key);
            self.free_slots.push(slot);
        }
        self.slots.put(slot, entry);
        key
    }

    fn take_slot(&mut self, key: &Key) -> (Arc<Key>, usize) {
        // If none is free, there are as many slots as keys.
        let slot = self.free_slots.pop().unwrap_or(self.slot_by_key.len());
        let key = Arc::new(key.clone());
        self.slot_by_key.insert(Arc::clone(&key), slot);
        (key, slot)
    }

    fn index_owned_namespace(&mut self, key: &Arc<Key>, AnyUpdate { old, new, .. }: &AnyUpdate) {
        if let Some(namespace) = old.as_deref().and_then(AnyView::indexed_namespace) {
            self.by_owned_namespace.remove(&(namespace.into(), Arc::clone(key)));
        }
        if let Some(namespace) = new.as_deref().and_then(AnyView::indexed_namespace) {
            self.by_owned_namespace.insert((namespace.into(), Arc::clone(key)));
        }
    }

    fn index_references(&mut self, key: &Arc<Key>, AnyUpdate { old, new, .. }: &AnyUpdate) {
        let old = old.as_deref().map(AnyView::indexed_references).unwrap_or_default();
        let new = new.as_deref().map(AnyView::indexed_references).unwrap_or_default();
        for target in old.iter().filter(|target| !new.contains(target)) {
            let Some(referrers) = self.by_reference.get_mut(target) else { continue };
            referrers.remove(key);
            if referrers.is_empty() {
                self.by_reference.remove(target);
            }
        }
        for target in new.into_iter().filter(|target| !old.contains(target)) {
            self.by_reference.entry(target).or_default().insert(Arc::clone(key));
        }
    }
}

fn is_same(one: Option<&AnyEntry>, other: Option<&AnyEntry>) -> bool {
    match (one, other) {
        (Some(Ok(one)), Some(Ok(other))) => one.equals(&**other),
        (Some(Err(one)), Some(Err(other))) => one == other,
        (None, None) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        landscape::cache::view::{Slots, downcast},
        resources::{View, gardener::Shoot},
        testing::{seeded, view},
    };

    fn shoot(name: &str, (old, new): (String, String)) -> Shoot {
        view(json!({"metadata": {"name": name}, "spec": {"seedName": new}, "status": {"seedName": old}}))
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_store_and_its_index_find_what_a_plain_map_would(
            events in prop::collection::vec(("[abc]", prop::option::of(("[xy]?", "[xy]?"))), 0..16),
        ) {
            let mut store = Store::new(ViewType::new::<Shoot>());
            let mut plain: Vec<(Key, Shoot)> = Vec::new();
            for (name, seeds) in events {
                let key = Key::cluster_scoped(&name);
                let shoot = seeds.map(|seeds| shoot(&name, seeds));
                plain.retain(|(other, _)| *other != key);
                plain.extend(shoot.clone().map(|shoot| (key.clone(), shoot)));
                store.set(key, shoot.map(|shoot| -> AnyEntry { Ok(Arc::new(shoot)) }));
            }
            let seed = Key::cluster_scoped("x");
            prop_assert_eq!(store.range("").count(), plain.len());
            for (key, shoot) in &plain {
                let stored = downcast::<Shoot>(store.entry(key).unwrap().unwrap()).unwrap();
                prop_assert_eq!(&*stored, shoot);
                prop_assert_eq!(store.referrers(&seed).any(|it| it == key), shoot.references().contains(&seed));
            }
            prop_assert!(store.referrers(&seed).all(|key| store.find(key).is_some()));
            prop_assert!(store.by_reference.values().all(|referrers| !referrers.is_empty()));
            prop_assert!(store.slots().downcast_ref::<Slots<Shoot>>().unwrap().len() <= 3, "slots are used again");
        }
    }
}
