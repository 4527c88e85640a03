//! What wakes an operation, and when to try again. Controllers decide nothing themselves.

mod backup;
mod candidacy;
mod cluster_status;
mod garden;
mod mcm;
mod monitor;
mod queue;
mod runner;
mod shoot;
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
    operations::{
        Context,
        board::{Row, State},
        garden::Garden,
    },
    resources::gardener::Shoot,
    tasks::Tasks,
};

const DEFAULT_CONCURRENCY: usize = 5;

/// The controllers to run.
#[derive(Debug, Default)]
pub struct Selection {
    pub acting: Vec<&'static Entry>,
    pub shadows: Vec<&'static Entry>,
    /// By `config_key`.
    pub concurrency: BTreeMap<&'static str, usize>,
}

/// Each with its number of workers.
type Crew = Vec<(&'static Entry, usize)>;

#[derive(Debug)]
pub struct Controllers {
    /// Those that act, and the shadows.
    crews: [(Arc<Context>, Crew); 2],
    metrics: Arc<Metrics>,
}

impl Controllers {
    /// Starts the election and the garden's controllers.
    pub fn start(selection: Selection, context: &Arc<Context>, metrics: &Arc<Metrics>, tasks: &Tasks) -> Self {
        let Selection { acting, shadows, concurrency } = selection;
        let crews =
            [(Arc::clone(context), acting), (Arc::new(context.for_shadows()), shadows)].map(|(context, entries)| {
                let workers = |entry: &'static Entry| {
                    (entry, concurrency.get(entry.config_key).copied().unwrap_or(DEFAULT_CONCURRENCY))
                };
                let running: Vec<_> = entries
                    .into_iter()
                    .map(workers)
                    .filter(|(entry, workers)| is_on(&context, entry, *workers))
                    .collect();
                (context, running)
            });
        for (context, entries) in &crews {
            let garden = Arc::new(Garden(Arc::clone(context)));
            let runner = |(entry, workers): &(&'static Entry, usize)| {
                let Place::Garden(build) = entry.place else { return None };
                Some(Runner::new(build(&garden), Monitor::new(context, metrics, entry.name, ""), *workers))
            };
            let runners: Vec<Runner> = entries.iter().filter_map(runner).collect();
            if !runners.is_empty() {
                garden::start(garden, runners, tasks);
            }
        }
        if let Some(election) = context.election.clone() {
            tasks.spawn("the election".into(), async move { election.run().await });
        }
        Self { crews, metrics: Arc::clone(metrics) }
    }

    /// One instance for each seed, so that a seed that is down holds up no other. They end with `tasks`.
    pub fn start_on_seed(&self, name: &str, seed: &Arc<Connection>, is_new_cluster: bool, tasks: &Tasks) {
        for (context, entries) in &self.crews {
            let scope =
                Arc::new(Scope { context: Arc::clone(context), seed_name: name.to_owned(), seed: Arc::clone(seed) });
            let (term, mut has_work) = (context.term(&format!("seed-{name}")), false);
            for (entry, workers) in entries {
                let build = match entry.place {
                    Place::EachSeed(build) => build,
                    Place::EachSeedCluster(build) if is_new_cluster => build,
                    _ => continue,
                };
                let monitor = Monitor::new(context, &self.metrics, entry.name, name);
                Runner::new(build(&scope), monitor, *workers).spawn(tasks, Arc::clone(&term), None);
                has_work = true;
            }
            if has_work {
                tasks.spawn(format!("the candidacy for seed {name}"), candidacy::stand(term, Arc::clone(seed)));
            }
        }
    }
}

/// One that is off still shows in the list of controllers.
fn is_on(context: &Context, entry: &'static Entry, workers: usize) -> bool {
    let off = (context.landscape.writer == Writer::ReadOnly).then_some("--read-only");
    let Some(reason) = off.or((workers == 0).then_some("its concurrentSyncs is 0")) else { return true };
    tracing::warn!(controller = entry.name, "controller is off: {reason}");
    context.board.add(Row {
        controller: entry.name,
        is_shadow: context.is_shadow(),
        state: State::Off(reason),
        ..Row::default()
    });
    false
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
