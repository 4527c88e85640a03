//! Keeps what controllers in shadow mode would write, for as long as nobody else writes it.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{
    landscape::writer::{Verb, Withheld, Write},
    resources::Key,
    rules::{
        policy::time_left,
        shadow::{self, Shown},
    },
};

/// One key in one queue of a controller that runs as a shadow.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ShadowedKey {
    pub controller: &'static str,
    pub seed: String,
    pub queue: usize,
    pub key: Key,
}

/// A write that a shadow would have sent, as a report may show it.
#[derive(Clone, Debug)]
pub struct WithheldWrite {
    pub write: Write,
    pub shown: Shown,
    /// When a reconcile first found it due.
    pub since: Timestamp,
    /// Whether a reconcile after the grace period has still found it due.
    pub has_lasted: bool,
}

/// The writes that each shadow's latest reconciles would have sent.
#[derive(Debug, Default)]
pub struct Ledger(Mutex<BTreeMap<ShadowedKey, Vec<WithheldWrite>>>);

impl Ledger {
    /// Replaces what the last reconcile of this key would have written. Returns whether anything is left.
    pub fn record(&self, source: ShadowedKey, withheld: Vec<Withheld>, grace_period: Duration) -> bool {
        let now = Timestamp::now();
        let mut ledger = self.0.lock();
        let earlier = ledger.remove(&source).unwrap_or_default();
        let mut entries: Vec<WithheldWrite> = Vec::new();
        for Withheld { write, before, after } in withheld {
            let shown = match &before {
                Some(before) => shadow::patch(&write.kind, before, &after),
                None if write.verb == Verb::Create => shadow::creation(&write.kind, &after),
                None => Shown::default(),
            };
            if before.is_some() && shown.differences.is_empty() {
                continue;
            }
            let since = earlier.iter().find(|entry| entry.write == write).map_or(now, |entry| entry.since);
            let has_lasted = time_left(since, grace_period, now).is_none();
            // Of two steps on one object, the later shows where it would end up.
            entries.retain(|entry| entry.write != write);
            entries.push(WithheldWrite { write, shown, since, has_lasted });
        }
        let is_left = !entries.is_empty();
        ledger.extend(is_left.then_some((source, entries)));
        is_left
    }

    /// Drops the writes of a queue that has stopped.
    pub fn forget(&self, queue: usize) {
        self.0.lock().retain(|source, _| source.queue != queue);
    }

    /// Lists each write once for its controller and seed, though several keys may lead to it.
    pub fn entries(&self) -> Vec<(ShadowedKey, WithheldWrite)> {
        let ledger = self.0.lock();
        let mut all: Vec<_> =
            ledger.iter().flat_map(|(source, entries)| entries.iter().map(move |entry| (source, entry))).collect();
        all.sort_by_key(|(source, entry)| (source.controller, &source.seed, &entry.write, entry.since));
        all.dedup_by_key(|(source, entry)| (source.controller, &source.seed, &entry.write));
        all.into_iter().map(|(source, entry)| (source.clone(), entry.clone())).collect()
    }
}
