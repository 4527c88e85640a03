//! Shows how one instance of a controller is doing, in the list of controllers and in the metrics.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{
    landscape::writer::Withheld,
    metrics::Metrics,
    operations::{
        Context, Outcome,
        controller_status::{ControllerState, ControllerStatus, FailedReconcile, Load},
        shadow::ShadowedKey,
    },
    resources::Key,
};

/// Reports on one queue of a controller, for as long as it exists.
#[derive(Debug)]
pub struct Monitor {
    pub context: Arc<Context>,
    pub controller: &'static str,
    pub seed: String,
    metrics: Arc<Metrics>,
    /// The number of its status.
    number: usize,
}

impl Monitor {
    /// Adds `status` to the list of controllers.
    pub fn new(context: &Arc<Context>, metrics: &Arc<Metrics>, status: ControllerStatus) -> Self {
        Self {
            context: Arc::clone(context),
            controller: status.controller,
            seed: status.seed.clone(),
            metrics: Arc::clone(metrics),
            number: context.controllers.add(status),
        }
    }

    /// Shows whether the controller acts.
    pub fn set_state(&self, state: ControllerState) {
        self.context.controllers.update(self.number, |status| status.state = state);
    }

    /// Shows how busy the controller is.
    pub fn set_load(&self, load: Load) {
        self.context.controllers.update(self.number, |status| {
            let gauges = |load: Load| [load.workers, load.active, load.queued];
            self.metrics.move_controller_gauges(self.controller, gauges(status.load), gauges(load));
            status.load = load;
        });
    }

    /// Keeps what a shadow would have written, and has it look again after the grace period.
    pub fn record_withheld(&self, key: &Key, mut outcome: Outcome, withheld: Vec<Withheld>) -> Outcome {
        // A reconcile that failed early has not shown that a difference is gone.
        if !self.context.is_shadow() || (outcome.error().is_some() && withheld.is_empty()) {
            return outcome;
        }
        let shadowed =
            ShadowedKey { controller: self.controller, seed: self.seed.clone(), queue: self.number, key: key.clone() };
        let grace_period = self.context.settings.shadow_grace_period;
        if self.context.shadow.record(shadowed, withheld, grace_period) {
            // A later step may fail only because an earlier one was withheld.
            outcome = Outcome::quiet(outcome.summary).requeue_after(grace_period);
        }
        outcome
    }

    /// Counts and logs one reconcile, and keeps it if it has failed.
    pub fn record(&self, key: &Key, outcome: &Outcome, is_retry: bool, duration: Duration) {
        let result = match outcome.error() {
            None => "success",
            Some(error) if error.refusal().is_some() => "refused",
            Some(_) => "error",
        };
        self.metrics.count_reconcile(self.controller, result, is_retry, duration);
        if let Some(state) = outcome.unsettled_state().filter(|state| state.is_warning && !self.context.is_shadow()) {
            self.metrics.count_warning(self.controller, &state.reason);
        }
        if let (Some(_), Some(event)) = (outcome.error(), outcome.unsettled_state()) {
            let failure = FailedReconcile {
                time: Timestamp::now(),
                object: key.clone(),
                reason: event.reason.clone(),
                message: event.message.clone(),
            };
            self.context.controllers.update(self.number, |status| status.last_failure = Some(failure));
        }
        tracing::debug!(object = key.to_string(), result, summary = outcome.summary, "reconciled");
    }
}

/// A monitor is dropped when its seed is removed.
impl Drop for Monitor {
    fn drop(&mut self) {
        self.set_load(Load::default());
        self.context.shadow.forget(self.number);
        self.context.controllers.remove(self.number);
    }
}
