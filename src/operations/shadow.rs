//! Keeps what controllers in shadow mode would write, for as long as nobody else writes it.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{
    landscape::writer::{Withheld, Write},
    resources::Key,
    rules::{overlay::Difference, policy::time_left, shadow},
};

/// One key of one queue of a controller.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub controller: &'static str,
    pub seed: String,
    pub queue: usize,
    pub key: Key,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub write: Write,
    pub differences: Vec<Difference>,
    pub since: Timestamp,
    /// A reconcile after the grace period has still found it due.
    pub has_lasted: bool,
}

#[derive(Debug, Default)]
pub struct Ledger(Mutex<BTreeMap<Origin, Vec<Entry>>>);

impl Ledger {
    /// Replaces what the last reconcile of this key would have written. Returns whether anything is left.
    pub fn record(&self, origin: Origin, withheld: Vec<Withheld>, grace_period: Duration) -> bool {
        let (mut ledger, now) = (self.0.lock(), Timestamp::now());
        let earlier = ledger.remove(&origin).unwrap_or_default();
        let mut entries: Vec<Entry> = Vec::new();
        for Withheld { write, before, after } in withheld {
            let differences = before.map(|before| shadow::differences(&write.kind, &before, &after));
            if differences.as_ref().is_some_and(Vec::is_empty) {
                continue;
            }
            let since = earlier.iter().find(|entry| entry.write == write).map_or(now, |entry| entry.since);
            let has_lasted = time_left(since, grace_period, now).is_none();
            // Of two steps on one object, the later shows where it would end up.
            entries.retain(|entry| entry.write != write);
            entries.push(Entry { write, differences: differences.unwrap_or_default(), since, has_lasted });
        }
        let is_left = !entries.is_empty();
        ledger.extend(is_left.then_some((origin, entries)));
        is_left
    }

    pub fn forget(&self, queue: usize) {
        self.0.lock().retain(|origin, _| origin.queue != queue);
    }

    /// Each write once for its controller and seed, though several keys may lead to it.
    pub fn entries(&self) -> Vec<(Origin, Entry)> {
        let ledger = self.0.lock();
        let mut all: Vec<_> =
            ledger.iter().flat_map(|(origin, entries)| entries.iter().map(move |entry| (origin, entry))).collect();
        all.sort_by_key(|(origin, entry)| (origin.controller, &origin.seed, &entry.write, entry.since));
        all.dedup_by_key(|(origin, entry)| (origin.controller, &origin.seed, &entry.write));
        all.into_iter().map(|(origin, entry)| (origin.clone(), entry.clone())).collect()
    }
}
