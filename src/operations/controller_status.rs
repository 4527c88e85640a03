//! How the controllers of this process are doing. They post it here, and the API reads it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{resources::Key, rules::ownership::GardenletJob};

/// Whether a controller acts, and if not, why. The variants go from the best to the worst.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ControllerState {
    /// The cluster does not serve the kind with this plural.
    NotServed(String),
    Running,
    /// Its caches are not current yet.
    #[default]
    Starting,
    /// This replica does not lead, for this reason.
    Standby(String),
    /// Another program owns its job.
    Refused(String),
    /// Espalier may not do its job. The message names the rights.
    LacksRights(String),
    /// A flag or a setting has switched it off.
    Off(&'static str),
}

/// How busy a controller is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub workers: usize,
    pub active: usize,
    /// Keys that wait for a worker.
    pub queued: usize,
    /// Keys whose last reconcile failed or was refused.
    pub failing: usize,
}

/// A reconcile that has failed or was refused. The later of two is the greater.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FailedReconcile {
    pub time: Timestamp,
    pub object: Key,
    pub reason: String,
    pub message: String,
}

/// How one controller is doing in the garden or on one seed.
#[derive(Clone, Debug, Default)]
pub struct ControllerStatus {
    pub controller: &'static str,
    /// The job of a gardenlet's that it does, if any.
    pub job: Option<GardenletJob>,
    /// Empty for a garden controller.
    pub seed: String,
    pub is_shadow: bool,
    pub state: ControllerState,
    pub load: Load,
    pub last_failure: Option<FailedReconcile>,
}

impl ControllerStatus {
    /// Adds another queue of the same controller. The worse state and the later failure count.
    fn absorb(&mut self, other: Self) {
        self.state = other.state.max(self.state.clone());
        self.last_failure = other.last_failure.max(self.last_failure.take());
        self.load.workers += other.load.workers;
        self.load.active += other.load.active;
        self.load.queued += other.load.queued;
        self.load.failing += other.load.failing;
    }
}

/// The status of each queue of each controller, by a number.
#[derive(Debug, Default)]
pub struct ControllerStatuses(Mutex<BTreeMap<usize, ControllerStatus>>);

impl ControllerStatuses {
    /// Adds a queue's status, and returns its number.
    pub fn add(&self, status: ControllerStatus) -> usize {
        let mut statuses = self.0.lock();
        let number = statuses.last_key_value().map_or(0, |(last, _)| last + 1);
        statuses.insert(number, status);
        number
    }

    /// Removes the status of a queue that has stopped.
    pub fn remove(&self, number: usize) {
        self.0.lock().remove(&number);
    }

    /// Changes a queue's status.
    pub fn update(&self, number: usize, change: impl FnOnce(&mut ControllerStatus)) {
        if let Some(status) = self.0.lock().get_mut(&number) {
            change(status);
        }
    }

    /// One status for each controller and seed, in that order. A controller with several queues is summed up.
    pub fn list(&self) -> Vec<ControllerStatus> {
        let mut statuses: Vec<ControllerStatus> = self.0.lock().values().cloned().collect();
        statuses.sort_unstable_by(|one, other| (one.controller, &one.seed).cmp(&(other.controller, &other.seed)));
        let mut sums: Vec<ControllerStatus> = Vec::new();
        for status in statuses {
            match sums.last_mut() {
                Some(sum) if sum.controller == status.controller && sum.seed == status.seed => sum.absorb(status),
                _ => sums.push(status),
            }
        }
        sums
    }

    /// Whether this process runs a controller that does `job` on that seed, be it on standby. A shadow does not count.
    pub fn covers(&self, job: GardenletJob, seed: &str) -> bool {
        self.0.lock().values().any(|status| {
            let is_off = matches!(status.state, ControllerState::Off(_));
            status.job == Some(job) && status.seed == seed && !status.is_shadow && !is_off
        })
    }
}
