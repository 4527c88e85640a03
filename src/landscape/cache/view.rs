//! Views with their type erased, and the little that is compiled for each view to get it back.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use crate::resources::{Key, Raw, Unreadable, View, Watch};

/// An object in a cache, or why it does not fit its view.
pub type Entry<K> = Result<Arc<K>, Arc<Unreadable>>;

/// An [`Entry`] of any view.
pub type AnyEntry = Result<Arc<dyn AnyView>, Arc<Unreadable>>;

/// What a cache must know of an object, whatever its view.
pub trait AnyView: Any + Send + Sync {
    /// See [`View::owned_namespace`].
    fn indexed_namespace(&self) -> Option<&str>;

    /// See [`View::references`].
    fn indexed_references(&self) -> Vec<Key>;

    /// Whether `other` is of the same view, and shows the same.
    fn equals(&self, other: &dyn AnyView) -> bool;
}

impl<K: View> AnyView for K {
    fn indexed_namespace(&self) -> Option<&str> {
        self.owned_namespace()
    }

    fn indexed_references(&self) -> Vec<Key> {
        self.references()
    }

    fn equals(&self, other: &dyn AnyView) -> bool {
        let other: &dyn Any = other;
        other.downcast_ref() == Some(self)
    }
}

/// Gives an object its type back. It is `None` only for an object of another view.
pub(super) fn downcast<K: View>(object: Arc<dyn AnyView>) -> Option<Arc<K>> {
    let object: Arc<dyn Any + Send + Sync> = object;
    object.downcast().ok()
}

/// The entries of a cache, by slot number. They keep their type, so a reader downcasts once, and not for each object.
pub(super) type Slots<K> = Vec<Option<Entry<K>>>;

/// The [`Slots`] of any view.
pub(super) trait AnySlots: Any + Send + Sync {
    /// The entry in a slot, unless that is empty.
    fn entry(&self, slot: usize) -> Option<AnyEntry>;

    /// Fills or empties a slot. The number after the last adds one.
    fn put(&mut self, slot: usize, entry: Option<AnyEntry>);
}

impl<K: View> AnySlots for Slots<K> {
    fn entry(&self, slot: usize) -> Option<AnyEntry> {
        match self.get(slot)? {
            Some(Ok(object)) => Some(Ok(Arc::<K>::clone(object))),
            Some(Err(unreadable)) => Some(Err(Arc::clone(unreadable))),
            None => None,
        }
    }

    fn put(&mut self, slot: usize, entry: Option<AnyEntry>) {
        let entry = match entry {
            Some(Ok(object)) => downcast(object).map(Ok),
            Some(Err(unreadable)) => Some(Err(unreadable)),
            None => None,
        };
        match self.get_mut(slot) {
            Some(place) => *place = entry,
            None => self.push(entry),
        }
    }
}

type Decode = fn(Raw) -> Result<Arc<dyn AnyView>, Unreadable>;

/// A view as a value, so that code which is not generic can be given one.
#[derive(Clone, Copy)]
pub struct ViewType {
    pub id: TypeId,
    pub watch: Watch,
    pub(super) decode: Decode,
    pub(super) new_slots: fn() -> Box<dyn AnySlots>,
}

impl ViewType {
    /// Stands for the view `K`.
    pub fn new<K: View>() -> Self {
        Self {
            id: TypeId::of::<K>(),
            watch: K::WATCH,
            decode: |raw| match raw.decode::<K>() {
                Ok(object) => Ok(Arc::new(object)),
                Err(unreadable) => Err(unreadable),
            },
            new_slots: || Box::new(Slots::<K>::new()),
        }
    }
}
