//! Whether a Shoot that has failed is retried without a person. Only a rate limit passes by itself.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    resources::{
        full::status::LastOperation,
        gardener::{Operation, Shoot},
    },
    rules::policy::{RetryPolicy, time_left},
};

const RATE_LIMITED: &str = "ERR_INFRA_RATE_LIMITS_EXCEEDED";

/// The reason of this controller's Event.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    RetryRequested,
}

/// Whether the Shoot has failed on a rate limit, its spec has not changed since, and no retry is requested yet.
pub fn is_wanted(shoot: &Shoot) -> bool {
    shoot.has_failed()
        && shoot.metadata.generation == shoot.status.observed_generation
        && shoot.status.last_errors.iter().flat_map(|error| &error.codes).any(|code| code == RATE_LIMITED)
        && !shoot.requests(Operation::Retry)
}

/// How long to wait before the retry, or `None` if it is due.
///
/// `random`, from 0 to 1, spreads the Shoots that hit one limit together.
pub fn wait(failure: &LastOperation, policy: &RetryPolicy, random: f64, now: Timestamp) -> Option<Duration> {
    let failed_at = failure.last_update_time.as_ref()?.0;
    let left = time_left(failed_at, policy.retry_period.0, now)?;
    Some(left.saturating_add(policy.retry_jitter_period.0.mul_f64(random)))
}
