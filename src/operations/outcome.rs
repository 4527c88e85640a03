//! What one reconcile has to tell: to the log, in Events, and to its queue.

use std::time::Duration;

use jiff::Timestamp;

use super::events::Event;
use crate::error::{Error, Refusal};

/// Events expire after an hour, so a state that still holds is recorded again.
pub const REPEAT_STATE_AFTER: Duration = Duration::from_mins(30);

#[derive(Debug, Default)]
pub struct Outcome {
    /// For the debug log.
    pub summary: String,
    /// What has just happened.
    pub news: Vec<Event>,
    /// A state that keeps the object from being settled.
    pub state: Option<Event>,
    /// With an error, the next attempt follows the backoff.
    pub error: Option<Error>,
    pub again_after: Option<Duration>,
}

impl Outcome {
    pub fn quiet(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    pub fn gone() -> Self {
        Self::quiet("the object is gone")
    }

    pub fn released() -> Self {
        Self::quiet("the object is released")
    }

    pub fn acted(reason: &str, message: String) -> Self {
        Self { news: vec![Event::normal(reason, message.clone())], ..Self::quiet(message) }
    }

    pub fn lasting(state: Event) -> Self {
        Self { summary: state.message.clone(), state: Some(state), ..Self::default() }.again_after(REPEAT_STATE_AFTER)
    }

    pub fn warning(reason: &str, message: String) -> Self {
        Self::lasting(Event::warning(reason, message))
    }

    pub fn failed(reason: &str, error: Error) -> Self {
        let warning = Self::warning(reason, error.to_string());
        Self { error: Some(error), ..warning }
    }

    pub fn again_after(self, delay: impl Into<Option<Duration>>) -> Self {
        Self { again_after: delay.into(), ..self }
    }

    /// Just after that time, so that a timer that ends early does not find nothing to do.
    pub fn again_at(self, time: Option<Timestamp>) -> Self {
        let until = |time: Timestamp| Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
        self.again_after(time.map(|time| until(time) + Duration::from_millis(100)))
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::failed(&error.refusal().map_or("ReconcileFailed".to_owned(), Refusal::name), error)
    }
}
