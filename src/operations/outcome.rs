//! What one reconcile has to tell: to the log, in Events, and to its queue.

use std::time::Duration;

use jiff::Timestamp;

use super::events::Event;
use crate::error::{Error, Refusal};

/// Events expire after an hour, so a state that still holds is recorded again.
pub const REPEAT_STATE_AFTER: Duration = Duration::from_mins(30);

/// The result of one reconcile. A plain [`Error`] converts into one.
#[derive(Debug, Default)]
pub struct Outcome {
    /// What was done or found, for the debug log.
    pub summary: String,
    events: Vec<Event>,
    state: Option<Event>,
    error: Option<Error>,
    /// When to reconcile again even if nothing changes. After an error, the backoff decides instead.
    pub requeue_after: Option<Duration>,
}

impl Outcome {
    /// Nothing has happened that deserves an Event.
    pub fn quiet(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    /// The object no longer exists.
    pub fn gone() -> Self {
        Self::quiet("the object is gone")
    }

    /// The object is being deleted, and no longer has our finalizer.
    pub fn released() -> Self {
        Self::quiet("the object is released")
    }

    /// Something was done, which one Event tells.
    pub fn acted(reason: impl AsRef<str>, message: String) -> Self {
        Self::quiet(message.clone()).with_event(Event::normal(reason, message))
    }

    /// A state keeps the object from being settled. Its Event is recorded once, and again before it would expire.
    pub fn unsettled(state: Event) -> Self {
        Self { summary: state.message.clone(), state: Some(state), ..Self::default() }.requeue_after(REPEAT_STATE_AFTER)
    }

    /// Like [`Self::unsettled`], for a state that a person should look at.
    pub fn warning(reason: impl AsRef<str>, message: String) -> Self {
        Self::unsettled(Event::warning(reason, message))
    }

    /// The reconcile has failed, and is retried with a backoff.
    pub fn failed(reason: impl AsRef<str>, error: Error) -> Self {
        Self::warning(reason, error.to_string()).with_error(error)
    }

    /// Adds an Event for something that has just happened.
    pub fn with_event(mut self, event: Event) -> Self {
        self.events.push(event);
        self
    }

    /// Like [`Self::with_event`], for several.
    pub fn with_events(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        self.events.extend(events);
        self
    }

    /// Adds a state that a person should look at and that holds up nothing, unless there is a state already.
    pub fn with_lasting(mut self, state: Option<Event>) -> Self {
        if self.state.is_none() && state.is_some() {
            self.state = state;
            self.requeue_after = Some(self.requeue_after.unwrap_or(Duration::MAX).min(REPEAT_STATE_AFTER));
        }
        self
    }

    /// Has the reconcile count as failed. Without an unsettled state, that of the error is recorded.
    pub fn with_error(mut self, error: Error) -> Self {
        self.state.get_or_insert_with(|| Event::warning(reason_for(&error), error.to_string()));
        Self { error: Some(error), ..self }
    }

    /// Asks for the next reconcile after this delay, or for `None` only on a change.
    pub fn requeue_after(self, delay: impl Into<Option<Duration>>) -> Self {
        Self { requeue_after: delay.into(), ..self }
    }

    /// Asks for the next reconcile just after that time, so that a timer that ends early does not find nothing to do.
    pub fn requeue_at(self, time: Option<Timestamp>) -> Self {
        let until = |time: Timestamp| Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
        self.requeue_after(time.map(|time| until(time) + Duration::from_millis(100)))
    }

    /// What has just happened.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The state that keeps the object from being settled, if there is one.
    pub fn unsettled_state(&self) -> Option<&Event> {
        self.state.as_ref()
    }

    /// Why the reconcile has failed, if it has.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }
}

fn reason_for(error: &Error) -> &'static str {
    error.refusal().map_or("ReconcileFailed", Refusal::name)
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::failed(reason_for(&error), error)
    }
}
