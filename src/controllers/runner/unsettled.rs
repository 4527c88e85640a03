//! What is remembered of a key whose reconciles do not settle it: when to try again, and when to say so again.

use std::time::Duration;

use tokio::time::Instant;

use crate::operations::{Outcome, events::Event, outcome::REPEAT_STATE_AFTER};

/// A failure may pass by itself.
pub const FIRST_RETRY_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// A refusal waits for a person, or for a change that wakes the key anyway.
const FIRST_RETRY_AFTER_REFUSAL: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_mins(10);

/// The state in which the last reconcile has left a key.
#[derive(Debug)]
pub struct Unsettled {
    pub state: Event,
    /// The first delay of its backoff. It is `None` for a state that is no failure.
    first_retry: Option<Duration>,
    /// How many reconciles in a row have ended for the same reason before.
    repeats: u32,
    /// When its Event was recorded, unless that is due.
    pub recorded_at: Option<Instant>,
}

impl Unsettled {
    /// What to remember after `outcome`, given what was remembered before. It is `None` if the key is settled.
    pub fn after(outcome: &Outcome, earlier: Option<Self>) -> Option<Self> {
        let state = outcome.unsettled_state()?.clone();
        let first_retry = outcome.error().map(|error| match error.refusal() {
            Some(_) => FIRST_RETRY_AFTER_REFUSAL,
            None => FIRST_RETRY_AFTER_FAILURE,
        });
        let Some(earlier) = earlier.filter(|earlier| earlier.state.reason == state.reason) else {
            return Some(Self { state, first_retry, repeats: 0, recorded_at: None });
        };
        let recorded_at = earlier.recorded_at.filter(|at| earlier.state == state && at.elapsed() < REPEAT_STATE_AFTER);
        Some(Self { state, first_retry, repeats: earlier.repeats.saturating_add(1), recorded_at })
    }

    /// Whether the reconcile has failed or was refused.
    pub fn is_failure(&self) -> bool {
        self.first_retry.is_some()
    }

    /// The wait before the next attempt after a failure. It doubles each time, and is up to a quarter longer at random.
    pub fn retry_delay(&self) -> Option<Duration> {
        let delay = LONGEST_RETRY.min(self.first_retry?.saturating_mul(2_u32.saturating_pow(self.repeats)));
        Some(delay.mul_f64(1.0 + fastrand::f64() / 4.0))
    }

    /// Starts the backoff over, because what the key ran into may have changed.
    pub fn reset_backoff(&mut self) {
        self.repeats = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::{Error, Refusal};

    #[test]
    fn a_refusal_waits_longer_than_a_failure_and_neither_for_ever() {
        for (error, first) in [(Error::unavailable("down"), 0.5), (Refusal::ReadOnly.because("no"), 30.0)] {
            let outcome = Outcome::from(error);
            let mut unsettled = None;
            for repeats in 0..40 {
                unsettled = Unsettled::after(&outcome, unsettled);
                let least = f64::min(600.0, first * 2_f64.powi(repeats));
                let delay = unsettled.as_ref().unwrap().retry_delay().unwrap().as_secs_f64();
                assert!((least..=least * 1.25).contains(&delay), "{repeats}: {delay}");
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_state_is_recorded_again_when_it_changes_or_its_event_would_expire() {
        let warning = |message: &str| Outcome::warning("Stuck", message.to_owned());
        let recorded = || {
            let unsettled = Unsettled::after(&warning("one"), None).unwrap();
            Some(Unsettled { recorded_at: Some(Instant::now()), ..unsettled })
        };
        let is_due = |message, earlier| Unsettled::after(&warning(message), earlier).unwrap().recorded_at.is_none();
        assert!(!is_due("one", recorded()));
        assert!(is_due("another", recorded()));
        let earlier = recorded();
        tokio::time::advance(REPEAT_STATE_AFTER).await;
        assert!(is_due("one", earlier));
        assert!(Unsettled::after(&Outcome::gone(), recorded()).is_none());
    }
}
