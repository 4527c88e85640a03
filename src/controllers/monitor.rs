//! Shows how one instance of a controller is doing, on the board and in the metrics.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{
    landscape::writer::Withheld,
    metrics::Metrics,
    operations::{
        Context, Outcome,
        board::{Failure, Load, Row, State},
        shadow::Origin,
    },
    resources::Key,
};

#[derive(Debug)]
pub struct Monitor {
    pub context: Arc<Context>,
    pub controller: &'static str,
    pub seed: String,
    metrics: Arc<Metrics>,
    row: usize,
}

impl Monitor {
    pub fn new(context: &Arc<Context>, metrics: &Arc<Metrics>, controller: &'static str, seed: &str) -> Self {
        let row = context.board.add(Row {
            controller,
            seed: seed.to_owned(),
            is_shadow: context.is_shadow(),
            ..Row::default()
        });
        Self { context: Arc::clone(context), controller, seed: seed.to_owned(), metrics: Arc::clone(metrics), row }
    }

    pub fn set_state(&self, state: State) {
        self.context.board.update(self.row, |row| row.state = state);
    }

    pub fn set_load(&self, load: Load) {
        self.context.board.update(self.row, |row| {
            let gauges = |load: Load| [load.workers, load.active, load.queued];
            self.metrics.move_controller_gauges(self.controller, gauges(row.load), gauges(load));
            row.load = load;
        });
    }

    /// Keeps what a shadow would have written, and has it look again after the grace period.
    pub fn record_withheld(&self, key: &Key, mut outcome: Outcome, withheld: Vec<Withheld>) -> Outcome {
        // A reconcile that failed early has not shown that a difference is gone.
        if !self.context.is_shadow() || (outcome.error.is_some() && withheld.is_empty()) {
            return outcome;
        }
        let origin = Origin { controller: self.controller, seed: self.seed.clone(), queue: self.row, key: key.clone() };
        let grace_period = self.context.settings.shadow_grace_period;
        if self.context.shadow.record(origin, withheld, grace_period) {
            // A later step may fail only because an earlier one was withheld.
            outcome = Outcome::quiet(outcome.summary).again_after(grace_period);
        }
        outcome
    }

    pub fn record(&self, key: &Key, outcome: &Outcome, is_retry: bool, duration: Duration) {
        let result = match &outcome.error {
            None => "success",
            Some(error) if error.refusal().is_some() => "refused",
            Some(_) => "error",
        };
        self.metrics.count_reconcile(self.controller, result, is_retry, duration);
        if let Some(state) = outcome.state.as_ref().filter(|state| state.is_warning && !self.context.is_shadow()) {
            self.metrics.count_warning(self.controller, &state.reason);
        }
        if let (Some(_), Some(event)) = (&outcome.error, &outcome.state) {
            let (reason, message) = (event.reason.clone(), event.message.clone());
            let failure = Failure { time: Timestamp::now(), object: key.clone(), reason, message };
            self.context.board.update(self.row, |row| row.last_failure = Some(failure));
        }
        tracing::debug!(object = key.to_string(), result, summary = outcome.summary, "reconciled");
    }
}

/// When its seed is removed.
impl Drop for Monitor {
    fn drop(&mut self) {
        self.set_load(Load::default());
        self.context.shadow.forget(self.row);
        self.context.board.remove(self.row);
    }
}
