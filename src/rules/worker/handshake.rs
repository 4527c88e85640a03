//! Which operation a Worker asks for, and the status by which the gardenlet follows it.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Failure, plan::Zone};
use crate::{
    resources::{
        Whole,
        extensions::Worker,
        gardener::{OPERATION_ANNOTATION, OperationState, OperationType, TIMESTAMP_ANNOTATION},
        json,
    },
    rules::{
        operation,
        policy::{end_of, time_left},
    },
};

pub const FINALIZER: &str = "extensions.gardener.cloud/worker";
const LONGEST_WAIT: Duration = Duration::from_mins(5);
const DEPLOYMENTS_TIME: &str = "/status/machineDeploymentsLastUpdateTime";
const OPERATION_TIME: &str = "/status/lastOperation/lastUpdateTime";

/// The error says why nothing is to be done.
pub fn operation(worker: &Worker) -> Result<OperationType, &'static str> {
    let r#type = operation::after(&worker.metadata, worker.status.last_operation);
    let last = worker.status.last_operation.unwrap_or_default();
    match r#type {
        _ if worker.metadata.annotation(OPERATION_ANNOTATION) == Some("wait-for-state") => {
            Err("the Worker waits for its state")
        }
        OperationType::Migrate | OperationType::Restore => Ok(r#type),
        _ if last.is(OperationType::Migrate, OperationState::Succeeded) => {
            Err("the machines belong to another seed now")
        }
        OperationType::Delete if !worker.metadata.has_finalizer(FINALIZER) => Err("the Worker is released"),
        _ => Ok(r#type),
    }
}

/// `None` if this operation has begun, and has not been asked for again.
pub fn begin(worker: &Whole<Worker>, r#type: OperationType, now: Timestamp) -> Option<Value> {
    let (metadata, begun) = (&worker.view.metadata, time(worker, OPERATION_TIME));
    let has_begun = match (metadata.annotation(OPERATION_ANNOTATION), worker.view.status.last_operation) {
        (_, None) => false,
        (_, Some(last)) if last.r#type != r#type => false,
        (Some("reconcile"), Some(last)) => {
            last.state == OperationState::Processing && time(worker, DEPLOYMENTS_TIME) <= begun
        }
        // These two stay until the end, so only the time shows that they were asked for again.
        (Some("migrate" | "restore"), _) => {
            metadata.annotated_time(TIMESTAMP_ANNOTATION).map(Timestamp::as_second) <= begun.map(Timestamp::as_second)
        }
        (_, Some(last)) => last.is_unfinished(r#type) || r#type == OperationType::Delete,
    };
    (!has_begun).then(|| processing(worker, r#type, now))
}

/// The status while machines are waited for. After some time that counts as a failure.
pub fn waiting(
    worker: &Whole<Worker>,
    r#type: OperationType,
    cause: &str,
    now: Timestamp,
) -> Result<Option<Value>, Failure> {
    let description = format!("Waiting: {cause:.1000}.");
    let said = json!({"status": {"lastOperation": {"description": description}}});
    if worker.view.status.last_operation.is_none_or(|last| last.state != OperationState::Processing) {
        return Ok(Some(json::merged(processing(worker, r#type, now), &said)));
    }
    if time(worker, OPERATION_TIME).is_some_and(|since| time_left(since, LONGEST_WAIT, now).is_none()) {
        return Err(Failure::new(format!("still waiting after {LONGEST_WAIT:?}: {cause}")));
    }
    Ok((json::text(&worker.json, "/status/lastOperation/description") != description).then_some(said))
}

/// `None` if the status has this failure already.
pub fn failed(worker: &Whole<Worker>, r#type: OperationType, failure: &Failure, now: Timestamp) -> Option<Value> {
    let (description, generation) = (&failure.description, worker.view.metadata.generation);
    let is_known = worker.view.status.last_operation.is_some_and(|last| last.is(r#type, OperationState::Error))
        && worker.view.status.observed_generation == generation
        && json::text(&worker.json, "/status/lastError/description") == description;
    let error = json!({"description": description, "codes": failure.code.map(|code| [code]), "lastUpdateTime": json::time(now)});
    let operation = last_operation(r#type, "Error", 50, description, now);
    (!is_known)
        .then(|| json!({"status": {"lastOperation": operation, "lastError": error, "observedGeneration": generation}}))
}

/// `None` if only the Worker's release was left to do.
pub fn succeeded(worker: &Worker, r#type: OperationType, now: Timestamp) -> Option<Value> {
    let (status, generation) = (&worker.status, worker.metadata.generation);
    let is_known = status.last_operation.is_some_and(|last| last.is(r#type, OperationState::Succeeded))
        && status.observed_generation == generation;
    let operation = last_operation(r#type, "Succeeded", 100, "The operation has succeeded.", now);
    (!is_known)
        .then(|| json!({"status": {"lastOperation": operation, "lastError": null, "observedGeneration": generation}}))
}

/// Once in each operation. The gardenlet waits for the time to be later, in whole seconds, than it was.
/// Without `zones`, the list stays as an actuator of its own has written it.
pub fn deployments(worker: &Whole<Worker>, zones: Option<&[Zone]>, now: Timestamp) -> Option<Value> {
    let entry =
        |it: &Zone| json!({"name": it.name, "minimum": it.minimum, "maximum": it.maximum, "priority": it.priority});
    let known = json::items(&worker.json, "/status/machineDeployments");
    let list = zones.map_or(known.to_vec(), |zones| zones.iter().map(entry).map(json::without_nulls).collect());
    let (published, begun) = (time(worker, DEPLOYMENTS_TIME), time(worker, OPERATION_TIME));
    let later =
        published.max(begun).map(|time| end_of(time, Duration::from_secs(1))).map_or(now, |later| later.max(now));
    (published <= begun || list != known)
        .then(|| json!({"status": {"machineDeployments": list, "machineDeploymentsLastUpdateTime": json::time(later)}}))
}

/// Its time is never before that of the MachineDeployments, so that [`deployments`] sees a new operation.
fn processing(worker: &Whole<Worker>, r#type: OperationType, now: Timestamp) -> Value {
    let time = time(worker, DEPLOYMENTS_TIME).map_or(now, |published| published.max(now));
    json!({"status": {"lastOperation": last_operation(r#type, "Processing", 1, "The operation is under way.", time)}})
}

fn last_operation(r#type: OperationType, state: &str, progress: u8, description: &str, time: Timestamp) -> Value {
    json!({"type": format!("{type:?}"), "state": state, "progress": progress, "description": description, "lastUpdateTime": json::time(time)})
}

fn time(worker: &Whole<Worker>, pointer: &str) -> Option<Timestamp> {
    json::text(&worker.json, pointer).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_stays_begins_anew_only_with_a_later_timestamp() {
        for (request, r#type) in [("restore", OperationType::Restore), ("migrate", OperationType::Migrate)] {
            for (asked, is_new) in [("00:00:09.5", false), ("00:00:10.5", false), ("00:00:11.5", true)] {
                let annotations =
                    json!({OPERATION_ANNOTATION: request, TIMESTAMP_ANNOTATION: format!("2026-01-01T{asked}Z")});
                let last = last_operation(r#type, "Error", 50, "", "2026-01-01T00:00:10Z".parse().unwrap());
                let worker =
                    Whole::decode(json!({"metadata": {"annotations": annotations}, "status": {"lastOperation": last}}));
                assert_eq!(
                    begin(&worker.unwrap(), r#type, Timestamp::UNIX_EPOCH).is_some(),
                    is_new,
                    "{request} {asked}"
                );
            }
        }
    }

    #[test]
    fn operations_within_one_second_each_move_the_time_on_exactly_once() {
        let (now, mut worker) = (Timestamp::from_second(1_800_000_000).unwrap(), json!({}));
        for _ in 0..3 {
            let whole = |worker: &Value| Whole::<Worker>::decode(worker.clone()).unwrap();
            let before = time(&whole(&worker), DEPLOYMENTS_TIME);
            worker = json::merged(worker.clone(), &begin(&whole(&worker), OperationType::Reconcile, now).unwrap());
            worker = json::merged(worker.clone(), &deployments(&whole(&worker), None, now).unwrap());
            assert!(time(&whole(&worker), DEPLOYMENTS_TIME) > before);
            assert_eq!(deployments(&whole(&worker), None, now), None);
            worker =
                json::merged(worker.clone(), &succeeded(&whole(&worker).view, OperationType::Reconcile, now).unwrap());
        }
    }
}
