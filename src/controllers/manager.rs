//! Starts the controllers that were selected, in the garden and on each seed.

use std::{collections::BTreeMap, sync::Arc};

use tokio::sync::watch;

use super::{
    controller::Controller,
    garden_start,
    monitor::Monitor,
    own_rights,
    registry::{Entry, Place, QueueSpec},
    runner::Runner,
    scope::Scope,
    seed_election,
};
use crate::{
    landscape::{
        Connection,
        leadership::{LeaderLease, Leadership},
        writer::WritePolicy,
    },
    metrics::Metrics,
    operations::{
        Context,
        controller_status::{ControllerState, ControllerStatus},
        garden::Garden,
    },
    tasks::Tasks,
};

pub const DEFAULT_CONCURRENCY: usize = 5;

/// The controllers to run.
#[derive(Debug, Default)]
pub struct Selection {
    pub acting: Vec<&'static Entry>,
    pub shadows: Vec<&'static Entry>,
    /// The number of workers by `config_key`, where it is not the default.
    pub concurrency: BTreeMap<&'static str, usize>,
}

/// The controllers of this process.
#[derive(Debug)]
pub struct Controllers {
    acting: Arc<ControllerSet>,
    shadows: Arc<ControllerSet>,
}

impl Controllers {
    /// Starts the election and the garden's controllers.
    pub fn start(selection: Selection, context: &Arc<Context>, metrics: &Arc<Metrics>, tasks: &Tasks) -> Self {
        let Selection { acting, shadows, concurrency } = selection;
        let shadow_context = Arc::new(context.for_shadows());
        let acting = Arc::new(ControllerSet::new(&acting, &concurrency, context, metrics));
        let shadows = Arc::new(ControllerSet::new(&shadows, &concurrency, &shadow_context, metrics));
        acting.start_in_garden(tasks);
        shadows.start_in_garden(tasks);
        acting.start_for_fleet(tasks);
        shadows.start_for_fleet(tasks);
        if let Some(election) = context.election.clone() {
            tasks.spawn("the election".into(), async move { election.run().await });
        }
        Self { acting, shadows }
    }

    /// Starts the seed's own instances, so that a seed that is down holds up no other. They end with `tasks`.
    pub fn start_on_seed(&self, name: &str, seed: &Arc<Connection>, is_new_cluster: bool, tasks: &Tasks) {
        self.acting.start_on_seed(name, seed, is_new_cluster, tasks);
        self.shadows.start_on_seed(name, seed, is_new_cluster, tasks);
    }
}

/// Controllers that share a context: those that act, or the shadows.
#[derive(Debug)]
struct ControllerSet {
    context: Arc<Context>,
    metrics: Arc<Metrics>,
    queues: Vec<EnabledQueue>,
}

#[derive(Clone, Copy, Debug)]
struct EnabledQueue {
    entry: &'static Entry,
    spec: QueueSpec,
    workers: usize,
}

impl ControllerSet {
    fn new(
        entries: &[&'static Entry],
        concurrency: &BTreeMap<&'static str, usize>,
        context: &Arc<Context>,
        metrics: &Arc<Metrics>,
    ) -> Self {
        let mut set = Self { context: Arc::clone(context), metrics: Arc::clone(metrics), queues: Vec::new() };
        for entry in entries {
            for queue in entry.queues.iter().filter(|queue| queue.runs_in_shadow || !context.is_shadow()) {
                set.add(entry, queue, concurrency.get(queue.config_key).copied().unwrap_or(DEFAULT_CONCURRENCY));
            }
        }
        set
    }

    /// A queue that is off is not run, but still shows in the list of controllers.
    fn add(&mut self, entry: &'static Entry, queue: &QueueSpec, workers: usize) {
        let reason = if self.context.landscape.write_policy == WritePolicy::ReadOnly {
            "--read-only"
        } else if workers == 0 {
            "its concurrentSyncs is 0"
        } else {
            self.queues.push(EnabledQueue { entry, spec: *queue, workers });
            return;
        };
        tracing::warn!(controller = entry.name(), "controller is off: {reason}");
        self.context.controllers.add(self.status(entry, "", ControllerState::Off(reason)));
    }

    fn start_in_garden(self: &Arc<Self>, tasks: &Tasks) {
        let garden = Arc::new(Garden::new(Arc::clone(&self.context)));
        let mut runners = Vec::new();
        let mut waiting = Vec::new();
        for &queue in &self.queues {
            let Place::Garden(build) = queue.spec.place else { continue };
            if queue.spec.waits_for_rights {
                waiting.push((queue, build));
            } else {
                runners.push(self.runner(&queue, None, &|| build(&garden)));
            }
        }
        if runners.is_empty() && waiting.is_empty() {
            return;
        }
        let started = garden_start::start(Arc::clone(&garden), runners, tasks);
        let rights = Arc::new(own_rights::OwnRights::new());
        for (queue, build) in waiting {
            // It stands for the queue in the list of controllers, until the queue has a monitor of its own.
            let monitor = self.monitor(queue.entry, "");
            let set = Arc::clone(self);
            let garden = Arc::clone(&garden);
            let started = started.clone();
            let rights = Arc::clone(&rights);
            tasks.spawn(format!("the start of controller {}", queue.entry.name()), async move {
                own_rights::wait_for(&rights, queue.entry, &monitor).await;
                started.add(set.runner(&queue, None, &|| build(&garden)));
                drop(monitor);
                // A task that ends would stop the process.
                std::future::pending::<()>().await;
            });
        }
    }

    /// These take over nobody's job, so each needs only a Lease of its own.
    fn start_for_fleet(&self, tasks: &Tasks) {
        for queue in &self.queues {
            let Place::Fleet(build) = queue.spec.place else { continue };
            let lease = self.context.leader_lease(queue.entry.name());
            lease.set_candidate(true);
            let (_, always_ours) = watch::channel(ControllerState::Running);
            self.runner(queue, None, &|| build(&self.context)).spawn(tasks, lease, always_ours);
        }
    }

    fn start_on_seed(&self, name: &str, seed: &Arc<Connection>, is_new_cluster: bool, tasks: &Tasks) {
        let scope = Scope::new(&self.context, name, seed);
        // On a seed, each reconcile finds out for itself whether a gardenlet owns its job.
        let (_, always_ours) = watch::channel(ControllerState::Running);
        let mut runners = Vec::new();
        for queue in &self.queues {
            let build = match queue.spec.place {
                Place::EachSeed(build) => build,
                Place::EachSeedUnelected(build) => {
                    let always_leading = LeaderLease::new(Leadership::Leading { until: None });
                    self.runner(queue, Some(&scope), &|| build(&scope)).spawn(
                        tasks,
                        always_leading,
                        always_ours.clone(),
                    );
                    continue;
                }
                Place::EachSeedCluster(build) if is_new_cluster => build,
                Place::EachSeedCluster(_) | Place::Garden(_) | Place::Fleet(_) => continue,
            };
            runners.push(self.runner(queue, Some(&scope), &|| build(&scope)));
        }
        if runners.is_empty() {
            return;
        }
        let lease = self.context.leader_lease(&format!("seed-{name}"));
        for runner in runners {
            runner.spawn(tasks, Arc::clone(&lease), always_ours.clone());
        }
        tasks.spawn(format!("the election for seed {name}"), seed_election::campaign(lease, Arc::clone(seed)));
    }

    fn runner(&self, queue: &EnabledQueue, scope: Option<&Scope>, build: &dyn Fn() -> Controller) -> Runner {
        let declared = queue.entry.declared_caches(&self.context.landscape.garden, scope.map(|scope| &*scope.seed));
        let controller = Arc::clone(&declared).enforce_now(build);
        let seed = scope.map_or("", |scope| &scope.seed_name);
        Runner::new(controller, declared, self.monitor(queue.entry, seed), queue.workers)
    }

    fn monitor(&self, entry: &Entry, seed: &str) -> Monitor {
        Monitor::new(&self.context, &self.metrics, self.status(entry, seed, ControllerState::Starting))
    }

    fn status(&self, entry: &Entry, seed: &str, state: ControllerState) -> ControllerStatus {
        ControllerStatus {
            controller: entry.name(),
            job: entry.job,
            seed: seed.to_owned(),
            is_shadow: self.context.is_shadow(),
            state,
            ..ControllerStatus::default()
        }
    }
}
