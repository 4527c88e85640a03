//! What the readers of watches have been sent.
//!
//! Most readers of a list have the same rows in the same form. So one ledger holds a fingerprint of each form of a row,
//! with a bit for each reader that has it. Each further watch of the fleet then costs one bit a row.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use fixedbitset::FixedBitSet;
use parking_lot::Mutex;

/// The hash of a row's key.
pub type RowId = u64;

/// The hash of a row's content.
type Fingerprint = u64;

/// Which reader has which row in which form, for all watches of a server.
#[derive(Default)]
pub struct Ledger {
    entries: Mutex<Entries>,
    hasher: RandomState,
}

#[derive(Default)]
struct Entries {
    /// The numbers of the readers that have each form. No set is empty.
    holders: BTreeMap<(RowId, Fingerprint), FixedBitSet>,
    /// The numbers that are taken.
    readers: BTreeSet<usize>,
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").finish_non_exhaustive()
    }
}

impl Entries {
    /// The form in which a reader has a row.
    fn form_of(&self, id: RowId, reader: usize) -> Option<Fingerprint> {
        let mut forms = self.holders.range((id, Fingerprint::MIN)..=(id, Fingerprint::MAX));
        forms.find(|(_, holders)| holders.contains(reader)).map(|((_, fingerprint), _)| *fingerprint)
    }

    fn release(&mut self, form: (RowId, Fingerprint), reader: usize) {
        let Some(holders) = self.holders.get_mut(&form) else { return };
        if !is_held_without(holders, reader) {
            self.holders.remove(&form);
        }
    }
}

/// Takes the reader out of the set, and returns whether another is left.
fn is_held_without(holders: &mut FixedBitSet, reader: usize) -> bool {
    if holders.contains(reader) {
        holders.remove(reader);
    }
    !holders.is_clear()
}

/// What one reader has. Dropping it takes the reader out of the ledger.
pub struct SentRows {
    ledger: Arc<Ledger>,
    reader: usize,
    count: usize,
}

impl SentRows {
    /// Enters a reader who has no rows yet.
    pub fn new(ledger: &Arc<Ledger>) -> Self {
        let readers = &mut ledger.entries.lock().readers;
        // The lowest free number keeps the sets small.
        let reader = readers.iter().zip(0..).take_while(|(taken, number)| *taken == number).count();
        readers.insert(reader);
        Self { ledger: Arc::clone(ledger), reader, count: 0 }
    }

    /// The id of the row with this namespace, name and seed.
    pub fn id(&self, key: [&str; 3]) -> RowId {
        self.ledger.hasher.hash_one(key)
    }

    /// How many rows the reader has.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Notes that the reader has a row in this form, and returns whether it lacked that.
    pub fn record(&mut self, id: RowId, encoded: &[u8]) -> bool {
        let fingerprint = self.ledger.hasher.hash_one(encoded);
        let mut entries = self.ledger.entries.lock();
        match entries.form_of(id, self.reader) {
            Some(earlier) if earlier == fingerprint => return false,
            Some(earlier) => entries.release((id, earlier), self.reader),
            None => self.count += 1,
        }
        entries.holders.entry((id, fingerprint)).or_default().grow_and_insert(self.reader);
        true
    }

    /// Has these rows sent at the next comparison, whether or not they have changed.
    pub fn invalidate(&mut self, ids: &[RowId]) {
        for id in ids {
            self.record(*id, &[]);
        }
    }

    /// Forgets a row, and returns whether the reader had it.
    pub fn remove(&mut self, id: RowId) -> bool {
        let mut entries = self.ledger.entries.lock();
        let Some(fingerprint) = entries.form_of(id, self.reader) else { return false };
        entries.release((id, fingerprint), self.reader);
        self.count -= 1;
        true
    }

    /// Forgets all rows.
    pub fn clear(&mut self) {
        self.ledger.entries.lock().holders.retain(|_, holders| is_held_without(holders, self.reader));
        self.count = 0;
    }
}

impl Drop for SentRows {
    fn drop(&mut self) {
        self.clear();
        self.ledger.entries.lock().readers.remove(&self.reader);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn readers_that_share_a_ledger_behave_as_if_each_had_its_own(
            steps in prop::collection::vec((0..3_usize, 0..8_u8, 0..3_u64, 0..2_u8), 0..60),
        ) {
            let ledger = Arc::default();
            let mut readers: [_; 3] = std::array::from_fn(|_| (SentRows::new(&ledger), BTreeMap::new()));
            for (reader, action, id, content) in steps {
                let (shared, own) = &mut readers[reader];
                match action {
                    0 => (*shared, *own) = (SentRows::new(&ledger), BTreeMap::new()),
                    1 | 2 => prop_assert_eq!(shared.remove(id), own.remove(&id).is_some()),
                    _ => prop_assert_eq!(shared.record(id, &[content]), own.insert(id, content) != Some(content)),
                }
                prop_assert_eq!(shared.count(), own.len());
                prop_assert!(shared.reader <= 3, "numbers are used again");
            }
            drop(readers);
            prop_assert!(ledger.entries.lock().holders.is_empty());
        }
    }
}
