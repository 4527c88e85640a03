//! What wakes an operation, and when to try again. Controllers decide nothing themselves.

mod cluster_status;
mod garden;
mod mcm;
mod monitor;
mod queue;
mod runner;
mod shoot_state;
pub mod table;
mod triggers;
mod worker;
mod worker_state;

use std::{collections::BTreeMap, sync::Arc};

use self::{
    monitor::Monitor,
    runner::Runner,
    table::{Entry, Place},
};
use crate::{
    landscape::{Connection, writer::Writer},
    metrics::Metrics,
    operations::{Context, board::State, garden::Garden},
    resources::gardener::Shoot,
    tasks::Tasks,
};

const DEFAULT_CONCURRENCY: usize = 5;

/// Starts these entries of the table. `concurrency` is by their `config_key`.
pub fn start(
    entries: &[&'static Entry],
    concurrency: &BTreeMap<&str, usize>,
    context: &Arc<Context>,
    metrics: &Arc<Metrics>,
    tasks: &Tasks,
) {
    let (landscape, garden) = (&context.landscape, Arc::new(Garden(Arc::clone(context))));
    let mut garden_runners = Vec::new();
    for entry in entries {
        let workers = concurrency.get(entry.config_key).copied().unwrap_or(DEFAULT_CONCURRENCY);
        let monitor = |seed: &str| Monitor::new(context, metrics, entry.name, seed);
        let off = ((landscape.writer == Writer::ReadOnly).then_some("--read-only"))
            .or((workers == 0).then_some("its concurrentSyncs is 0"));
        if let Some(reason) = off {
            tracing::warn!(controller = entry.name, "controller is off: {reason}");
            monitor("").set_state(State::Off(reason));
            continue;
        }
        let (build, seeds) = match entry.place {
            Place::Garden(build) => {
                garden_runners.push(Runner::new(build(&garden), monitor(""), workers));
                continue;
            }
            Place::EachSeed(build) => {
                (build, landscape.seeds.iter().map(|(name, seed)| (name.as_str(), seed)).collect())
            }
            Place::EachSeedCluster(build) => (build, landscape.distinct_seeds()),
        };
        // One instance for each, so that a seed that is down holds up no other.
        for (name, seed) in seeds {
            let scope = Scope { context: Arc::clone(context), seed_name: name.to_owned(), seed: Arc::clone(seed) };
            Runner::new(build(&Arc::new(scope)), monitor(name), workers).spawn(tasks, None);
        }
    }
    if !garden_runners.is_empty() {
        garden::start(garden, garden_runners, tasks);
    }
}

/// The seed that one instance of a controller works on.
#[derive(Debug)]
struct Scope {
    context: Arc<Context>,
    seed_name: String,
    seed: Arc<Connection>,
}

impl Scope {
    fn garden(&self) -> &Arc<Connection> {
        &self.context.landscape.garden
    }

    /// Whether a Shoot is on this seed.
    fn hosts(&self) -> impl Fn(&Shoot) -> bool + use<> {
        let seed = self.seed_name.clone();
        move |shoot| shoot.seed_name() == Some(&seed)
    }
}
