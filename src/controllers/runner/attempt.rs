//! One reconcile, and what is told of it in Events, the log and the metrics.

use std::sync::Arc;

use futures::future::BoxFuture;
use tokio::time::Instant;

use super::{
    event_loop::{Attempted, Reconciler},
    unsettled::Unsettled,
};
use crate::{
    controllers::{controller::Work, monitor::Monitor},
    error::{Error, Refusal, Result},
    landscape::{DeclaredCaches, writer},
    operations::{
        Outcome,
        controller_status::{ControllerState, Load},
        events::{self, Event, InvolvedObject, Repetition},
    },
    resources::Key,
};

/// A controller's work in the garden or on one seed.
pub struct Instance {
    pub work: Work,
    pub declared: Arc<DeclaredCaches>,
    pub monitor: Monitor,
}

impl Reconciler for Instance {
    fn keys(&self) -> Result<Vec<Arc<Key>>> {
        (self.work.keys)()
    }

    fn attempt<'a>(&'a self, key: &'a Key, earlier: Option<Unsettled>) -> BoxFuture<'a, Attempted> {
        Box::pin(async move {
            let is_retry = earlier.as_ref().is_some_and(Unsettled::is_failure);
            let started = Instant::now();
            // The reconcile may delete the object, and that deserves its Event too.
            let before = (self.work.involved_object)(key);
            let outcome = self.reconcile(key).await;
            let duration = started.elapsed();

            let mut unsettled = Unsettled::after(&outcome, earlier);
            self.announce(key, before, &outcome, unsettled.as_mut()).await;
            self.monitor.record(key, &outcome, is_retry, duration);
            let retry = unsettled.as_ref().and_then(Unsettled::retry_delay);
            Attempted { requeue_after: retry.or(outcome.requeue_after), unsettled }
        })
    }

    fn report(&self, state: ControllerState, load: Load) {
        self.monitor.set_state(state);
        self.monitor.set_load(load);
    }
}

impl Instance {
    async fn reconcile(&self, key: &Key) -> Outcome {
        let reconcile = Arc::clone(&self.declared).enforce((self.work.reconcile)(key));
        let (result, withheld) = writer::with_withheld(reconcile).await;
        self.monitor.record_withheld(key, result.unwrap_or_else(Outcome::from), withheld)
    }

    /// Tells what has happened, and the unsettled state if that is due.
    async fn announce(
        &self,
        key: &Key,
        before: Option<InvolvedObject>,
        outcome: &Outcome,
        unsettled: Option<&mut Unsettled>,
    ) {
        let unsettled = unsettled.filter(|unsettled| unsettled.recorded_at.is_none());
        if outcome.events().is_empty() && unsettled.is_none() {
            return;
        }
        let object = (self.work.involved_object)(key).or(before);
        for event in outcome.events() {
            log(key, event);
            self.record(object.as_ref(), event, Repetition::Counted).await;
        }
        let Some(unsettled) = unsettled else { return };
        log(key, &unsettled.state);
        // What another program owns gets no Events from us either.
        let is_foreign = outcome.error().is_some_and(is_foreign);
        if is_foreign || self.record(object.as_ref(), &unsettled.state, Repetition::Ignored).await {
            unsettled.recorded_at = Some(Instant::now());
        }
    }

    /// Records an Event on the object, if there is one. Returns false if it must be tried again.
    async fn record(&self, object: Option<&InvolvedObject>, event: &Event, repetition: Repetition) -> bool {
        let Some(object) = object else { return true };
        let policy = self.monitor.context.landscape.write_policy;
        let recorded = events::record(policy, self.monitor.controller, object, event, repetition).await;
        recorded.inspect_err(|error| tracing::warn!(error = error.to_string(), "an Event was not recorded")).is_ok()
    }
}

fn log(key: &Key, event: &Event) {
    if event.is_warning {
        tracing::warn!(object = key.to_string(), reason = event.reason, detail = event.message, "not reconciled");
    }
}

fn is_foreign(error: &Error) -> bool {
    matches!(error.refusal(), Some(Refusal::OwnedByGardenlet | Refusal::OwnedByGardener | Refusal::OwnedByKubermatic))
}
