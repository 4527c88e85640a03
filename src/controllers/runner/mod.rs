//! The loop that every controller shares: a queue, a limit on concurrency, retries and Events.
//!
//! [`event_loop`] decides when a key is reconciled, and [`attempt`] does it and reports how it went.

mod attempt;
mod event_loop;
mod gate;
mod queue;
#[cfg(test)]
mod tests;
mod unsettled;

use std::sync::Arc;

use tokio::sync::watch;
use tracing::Instrument;

use self::{attempt::Instance, event_loop::EventLoop, gate::Gate};
use super::{controller::Controller, monitor::Monitor, triggers::Triggers};
use crate::{
    landscape::{DeclaredCaches, UntypedCache, leadership::LeaderLease},
    operations::controller_status::{ControllerState, Load},
    tasks::Tasks,
};

/// One queue of a controller, in the garden or on one seed.
pub struct Runner {
    triggers: Triggers,
    instance: Arc<Instance>,
    workers: usize,
}

impl Runner {
    /// Prepares `controller` to reconcile up to `workers` keys at once, with no caches but the `declared` ones.
    pub fn new(controller: Controller, declared: Arc<DeclaredCaches>, monitor: Monitor, workers: usize) -> Self {
        monitor.set_load(Load { workers, ..Load::default() });
        let instance = Arc::new(Instance { work: controller.work, declared, monitor });
        Self { triggers: controller.triggers, instance, workers }
    }

    /// The caches that it waits for.
    pub fn caches(&self) -> &[Arc<UntypedCache>] {
        self.triggers.caches()
    }

    /// Runs it until `tasks` stop. It reconciles only while this replica holds `lease` and `ownership` says `Running`.
    pub fn spawn(mut self, tasks: &Tasks, lease: Arc<LeaderLease>, ownership: watch::Receiver<ControllerState>) {
        let Monitor { controller, seed, .. } = &self.instance.monitor;
        let span = tracing::info_span!("controller", controller, seed);
        let name = match seed.as_str() {
            "" => format!("controller {controller}"),
            seed => format!("controller {controller} of seed {seed}"),
        };
        let task = async move {
            self.triggers.caches_synced().await;
            let cache = &self.instance.work.cache;
            let read_caches = self.triggers.caches().iter().map(|cache| cache.states()).collect();
            let gate = Gate::new(lease, ownership, cache.kind().clone(), cache.states()).waiting_for(read_caches);
            EventLoop::new(self.instance, gate, self.workers).run(self.triggers.wakes()).await;
        };
        tasks.spawn(name, task.instrument(span));
    }
}
