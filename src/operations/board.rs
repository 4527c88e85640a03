//! Where the controllers of this process post how they are doing, for the API to read.

use std::collections::BTreeMap;

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::resources::Key;

/// From the best to the worst.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// The cluster does not serve this kind.
    NotServed(String),
    Running,
    #[default]
    Starting,
    /// With why this replica does not lead.
    Standby(String),
    /// Another program owns its job.
    Refused(String),
    Off(&'static str),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub workers: usize,
    pub active: usize,
    /// Keys that wait for a worker.
    pub queued: usize,
    /// Keys whose last reconcile failed or was refused.
    pub failing: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    pub time: Timestamp,
    pub object: Key,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub controller: &'static str,
    /// Empty for a garden controller.
    pub seed: String,
    pub is_shadow: bool,
    pub state: State,
    pub load: Load,
    pub last_failure: Option<Failure>,
}

#[derive(Debug, Default)]
pub struct Board(Mutex<BTreeMap<usize, Row>>);

impl Board {
    /// Returns the row's number.
    pub fn add(&self, row: Row) -> usize {
        let mut rows = self.0.lock();
        let number = rows.last_key_value().map_or(0, |(last, _)| last + 1);
        rows.insert(number, row);
        number
    }

    pub fn remove(&self, number: usize) {
        self.0.lock().remove(&number);
    }

    pub fn update(&self, number: usize, change: impl FnOnce(&mut Row)) {
        if let Some(row) = self.0.lock().get_mut(&number) {
            change(row);
        }
    }

    /// One row for each controller and seed, in that order. A controller with several queues is summed up.
    pub fn list(&self) -> Vec<Row> {
        let mut sums: BTreeMap<(&str, String), Row> = BTreeMap::new();
        for row in self.0.lock().clone().into_values() {
            let add = |sum: &mut Row| {
                sum.state = sum.state.clone().max(row.state.clone());
                sum.last_failure = sum.last_failure.clone().max(row.last_failure.clone());
                sum.load.workers += row.load.workers;
                sum.load.active += row.load.active;
                sum.load.queued += row.load.queued;
                sum.load.failing += row.load.failing;
            };
            sums.entry((row.controller, row.seed.clone())).and_modify(add).or_insert(row);
        }
        sums.into_values().collect()
    }
}
