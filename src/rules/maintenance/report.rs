//! What a Shoot's `status.lastMaintenance` says before and after the update.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    changes::{BlockedUpdate, VersionChange},
    plan::Plan,
    schedule,
};
use crate::{
    error::{Error, Result},
    resources::{
        Parsed,
        full::{self, Resource, Time, gardener::maintenance::LastMaintenance},
        gardener::{OperationState, Shoot},
    },
};

const UNCHANGED: &str = "Nothing was changed.";

/// The patch that puts the plan on record before the Shoot is written.
pub fn announced(plan: &Plan, shoot: &Shoot, now: Timestamp) -> Option<Value> {
    Some(patch(&LastMaintenance { state: OperationState::Processing, ..report(plan, shoot, now)? }))
}

/// The patch for a Shoot that has been written.
pub fn finished(plan: &Plan, shoot: &Shoot, now: Timestamp) -> Option<Value> {
    report(plan, shoot, now).as_ref().map(patch)
}

/// The patch for a Shoot whose update the API server has refused.
pub fn refused(error: &Error, now: Timestamp) -> Value {
    patch(&ended(UNCHANGED.into(), Some(error.to_string()), now))
}

/// The patch that ends a report which was left in state `Processing`, though the Shoot was written.
pub fn caught_up(shoot: &Parsed<Shoot>) -> Result<Option<Value>> {
    if !schedule::is_unreported(&shoot.typed) {
        return Ok(None);
    }
    let announced = full::gardener::Shoot::decode(shoot.json.clone())?.status.last_maintenance;
    Ok(announced.map(|report| {
        let state = final_state(report.failure_reason.as_deref());
        patch(&LastMaintenance { state, ..report })
    }))
}

/// With nothing to say, the last report stays, unless it is a failure that no longer holds.
fn report(plan: &Plan, shoot: &Shoot, now: Timestamp) -> Option<LastMaintenance> {
    let changes = plan.versions.changes.iter().map(VersionChange::describe);
    let sentences: Vec<String> = changes.chain(plan.adjustments.clone()).collect();
    let failures: Vec<String> = plan.versions.blocked.iter().map(BlockedUpdate::describe).collect();
    let was_fine = shoot.status.last_maintenance.is_none_or(|last| last.state == OperationState::Succeeded);
    if sentences.is_empty() && failures.is_empty() && was_fine {
        return None;
    }
    let description = if sentences.is_empty() { UNCHANGED.to_owned() } else { sentences.join(" ") };
    Some(ended(description, (!failures.is_empty()).then(|| failures.join(" ")), now))
}

fn ended(description: String, failure_reason: Option<String>, now: Timestamp) -> LastMaintenance {
    let state = final_state(failure_reason.as_deref());
    LastMaintenance { description, triggered_time: Some(Time(now)), state, failure_reason }
}

fn final_state(failure_reason: Option<&str>) -> OperationState {
    if failure_reason.is_none_or(str::is_empty) { OperationState::Succeeded } else { OperationState::Failed }
}

/// A field that is `None` becomes `null`, which removes the value of an earlier report.
fn patch(report: &LastMaintenance) -> Value {
    json!({"status": {"lastMaintenance": report}})
}
