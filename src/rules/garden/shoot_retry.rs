//! Whether a Shoot that has failed is retried without a person. Only a rate limit passes by itself.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    resources::{Whole, gardener::Shoot, json},
    rules::{
        commands::RETRY,
        policy::{RetryPolicy, time_left},
    },
};

const RATE_LIMITED: &str = "ERR_INFRA_RATE_LIMITS_EXCEEDED";

/// A Shoot that has been changed since it failed is tried again anyway.
pub fn is_wanted(shoot: &Shoot) -> bool {
    shoot.has_failed()
        && shoot.metadata.generation == shoot.status.observed_generation
        && shoot.status.last_errors.iter().flat_map(|error| &error.codes).any(|code| code == RATE_LIMITED)
        && !shoot.requested_operations().any(|operation| operation == RETRY)
}

/// How long to wait first. `random`, from 0 to 1, spreads the Shoots that hit one limit together.
pub fn wait(shoot: &Whole<Shoot>, policy: &RetryPolicy, random: f64, now: Timestamp) -> Option<Duration> {
    // The view leaves this time out, as it moves with every step of an operation.
    let failed_at = json::text(&shoot.json, "/status/lastOperation/lastUpdateTime").parse().ok()?;
    let left = time_left(failed_at, policy.retry_period.0, now)?;
    Some(left.saturating_add(policy.retry_jitter_period.0.mul_f64(random)))
}
