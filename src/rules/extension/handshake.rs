//! Which operation an extension object asks for, and the edits by which the seed's agent can follow it.
//!
//! The edits come in this order: [`begin`], [`take_request`], any number of [`wait`] and [`fail`], [`succeed`] and
//! [`finish`]. Repeating one changes nothing, so an operation can be taken up again at any point.

use std::time::Duration;

use jiff::Timestamp;

use super::progress::Failure;
use crate::{
    resources::{
        Kind,
        annotations::OPERATION_ANNOTATION,
        full::{
            ObjectMeta, Time, Typed,
            extensions::AnyExtension,
            status::{LastError, LastOperation},
        },
        gardener::{Operation, OperationState, OperationType},
    },
    rules::{operation, policy::time_left},
};

const LONGEST_WAIT: Duration = Duration::from_mins(5);

/// Why nothing is done for an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Idle {
    #[strum(to_string = "no actuator serves its kind, type and class")]
    NotOurs,
    #[strum(to_string = "no operation is asked for")]
    NotAsked,
    #[strum(to_string = "the object waits for its state")]
    WaitsForState,
    #[strum(to_string = "what stands behind the object belongs to another seed now")]
    Migrated,
    #[strum(to_string = "the object is released")]
    Released,
    #[strum(to_string = "a predicate does not hold")]
    Declined,
}

/// The clock for an operation's entries in the status.
#[derive(Clone, Copy, Debug)]
pub struct Times {
    pub now: Timestamp,
    /// When results were last published, for a kind that publishes them once in each operation.
    ///
    /// An operation never begins before this, so a later value shows that the present one has published its own.
    pub published: Option<Timestamp>,
}

/// The finalizer by which an extension holds an object of this kind.
pub fn finalizer(kind: &Kind) -> String {
    format!("extensions.gardener.cloud/{}", kind.name.to_lowercase())
}

/// Whether an object of this `spec.class` is for a Shoot. The others are for a seed or a garden itself.
pub fn is_shoot_class(class: &str) -> bool {
    matches!(class, "" | "shoot")
}

/// Whether this value of the operation annotation asks an extension to act.
pub fn is_request(annotation: Option<Operation>) -> bool {
    matches!(annotation, Some(Operation::Reconcile | Operation::Migrate | Operation::Restore))
}

/// Whether an operation is asked for, or has not succeeded yet.
pub fn is_due(object: &AnyExtension) -> bool {
    let has_succeeded = object.last_operation().is_some_and(|last| last.state == OperationState::Succeeded);
    is_request(object.requested_operation()) || object.is_deleting() || !has_succeeded
}

/// The operation to run for an object that is due, or why there is none.
pub fn next_operation(kind: &Kind, object: &AnyExtension) -> Result<OperationType, Idle> {
    if object.requested_operation() == Some(Operation::WaitForState) {
        return Err(Idle::WaitsForState);
    }
    match operation::for_extension(object) {
        r#type @ (OperationType::Migrate | OperationType::Restore) => Ok(r#type),
        _ if is_in_state(object, OperationType::Migrate, OperationState::Succeeded) => Err(Idle::Migrated),
        OperationType::Delete if !object.has_finalizer(&finalizer(kind)) => Err(Idle::Released),
        r#type => Ok(r#type),
    }
}

/// Whether `live` is still the object that an operation is running for, with the same spec and the same request.
pub fn is_same_request(expected: &ObjectMeta, live: &ObjectMeta) -> bool {
    fn request(metadata: &ObjectMeta) -> Option<&String> {
        metadata.annotations.as_ref()?.get(OPERATION_ANNOTATION)
    }
    live.uid == expected.uid && live.generation == expected.generation && request(live) == request(expected)
}

/// Says in the status that the operation is under way, unless it has begun and has not been asked for again.
pub fn begin(object: &mut AnyExtension, r#type: OperationType, times: Times) {
    if !has_begun(object, r#type, times.published) {
        object.status.last_operation = Some(processing(r#type, times));
    }
}

fn has_begun(object: &AnyExtension, r#type: OperationType, published: Option<Timestamp>) -> bool {
    let Some(last) = object.last_operation().filter(|last| last.r#type == r#type) else { return false };
    let updated = updated_at(last);
    match object.requested_operation() {
        Some(Operation::Reconcile) => last.state == OperationState::Processing && published <= updated,
        // These two stay until the end, so only the time shows that they were asked for again.
        Some(Operation::Migrate | Operation::Restore) => {
            object.requested_at().map(Timestamp::as_second) <= updated.map(Timestamp::as_second)
        }
        _ => last.state != OperationState::Succeeded || r#type == OperationType::Delete,
    }
}

/// Holds the object, and removes a request to reconcile, so that the next one can be told from it.
pub fn take_request(kind: &Kind, object: &mut AnyExtension, r#type: OperationType) {
    if object.requested_operation() == Some(Operation::Reconcile) {
        object.remove_annotation(OPERATION_ANNOTATION);
    }
    if r#type != OperationType::Migrate {
        object.add_finalizer(&finalizer(kind));
    }
}

/// The failure of an operation that has been waiting for too long.
pub fn overdue(object: &AnyExtension, cause: &str, now: Timestamp) -> Option<Failure> {
    let last = object.last_operation().filter(|last| last.state == OperationState::Processing)?;
    let is_overdue = time_left(updated_at(last)?, LONGEST_WAIT, now).is_none();
    is_overdue.then(|| Failure::new(format!("still waiting after {LONGEST_WAIT:?}: {cause}")))
}

/// Says in the status what the operation waits for. The time stays, since [`overdue`] counts from it.
pub fn wait(object: &mut AnyExtension, r#type: OperationType, cause: &str, times: Times) {
    let under_way = object.status.last_operation.take().filter(|last| last.state == OperationState::Processing);
    let mut last = under_way.unwrap_or_else(|| processing(r#type, times));
    last.description = format!("Waiting: {cause:.1000}.");
    object.status.last_operation = Some(last);
}

/// Records a failure in the status, unless that has this failure already.
pub fn fail(object: &mut AnyExtension, r#type: OperationType, failure: &Failure, now: Timestamp) {
    let is_recorded = is_in_state(object, r#type, OperationState::Error)
        && object.is_observed()
        && object.status.last_error.as_ref().is_some_and(|error| error.description == failure.description);
    if is_recorded {
        return;
    }
    object.status.last_operation = Some(last_operation(r#type, OperationState::Error, 50, &failure.description, now));
    object.status.last_error = Some(LastError {
        description: failure.description.clone(),
        task_id: None,
        codes: failure.code().map(str::to_owned).into_iter().collect(),
        last_update_time: Some(Time(now)),
    });
    object.status.observed_generation = object.metadata.generation;
}

/// Records success in the status, unless that says so already.
pub fn succeed(object: &mut AnyExtension, r#type: OperationType, description: &str, now: Timestamp) {
    if is_in_state(object, r#type, OperationState::Succeeded) && object.is_observed() {
        return;
    }
    object.status.last_operation = Some(last_operation(r#type, OperationState::Succeeded, 100, description, now));
    object.status.last_error = None;
    object.status.observed_generation = object.metadata.generation;
}

/// Removes what an operation no longer needs once it has succeeded: its request, the finalizer or both.
pub fn finish(kind: &Kind, object: &mut AnyExtension, r#type: OperationType) {
    if matches!(r#type, OperationType::Delete | OperationType::Migrate) {
        object.remove_finalizer(&finalizer(kind));
    }
    if matches!(r#type, OperationType::Migrate | OperationType::Restore) {
        object.remove_annotation(OPERATION_ANNOTATION);
    }
}

/// When an operation's entry was last written.
pub fn updated_at(operation: &LastOperation) -> Option<Timestamp> {
    operation.last_update_time.as_ref().map(|time| time.0)
}

fn is_in_state(object: &AnyExtension, r#type: OperationType, state: OperationState) -> bool {
    object.last_operation().is_some_and(|last| last.r#type == r#type && last.state == state)
}

fn processing(r#type: OperationType, Times { now, published }: Times) -> LastOperation {
    let time = published.map_or(now, |published| published.max(now));
    last_operation(r#type, OperationState::Processing, 1, "The operation is under way.", time)
}

fn last_operation(
    r#type: OperationType,
    state: OperationState,
    progress: i32,
    description: &str,
    time: Timestamp,
) -> LastOperation {
    LastOperation { r#type, state, progress, description: description.to_owned(), last_update_time: Some(Time(time)) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::resources::{
        FromJson,
        annotations::TIMESTAMP_ANNOTATION,
        full::{
            self, Resource,
            extensions::{BackupBucket, Network},
        },
    };

    fn at(time: &str) -> Times {
        Times { now: format!("2026-01-01T00:{time}Z").parse().unwrap(), published: None }
    }

    fn asking_for(request: &str) -> AnyExtension {
        let object = json!({"metadata": {"generation": 2, "annotations": {OPERATION_ANNOTATION: request}}});
        AnyExtension::from_json(&Network::KIND, object).unwrap()
    }

    /// Runs the operation that is due to its end.
    fn run(kind: &Kind, object: &mut AnyExtension) -> Result<OperationType, Idle> {
        let r#type = next_operation(kind, object)?;
        begin(object, r#type, at("00:00"));
        take_request(kind, object, r#type);
        assert!(is_due(object), "a restart must find the work that is left");
        succeed(object, r#type, "done", at("00:01").now);
        finish(kind, object, r#type);
        Ok(r#type)
    }

    #[test]
    fn an_object_is_held_from_its_restore_until_its_migration() {
        for (kind, finalizer) in [(Network::KIND, "network"), (BackupBucket::KIND, "backupbucket")] {
            let finalizer = format!("extensions.gardener.cloud/{finalizer}");
            let mut object = asking_for("");
            for (request, expected, is_held) in [
                ("wait-for-state", Err(Idle::WaitsForState), false),
                ("restore", Ok(OperationType::Restore), true),
                ("reconcile", Ok(OperationType::Reconcile), true),
                ("migrate", Ok(OperationType::Migrate), false),
                ("reconcile", Err(Idle::Migrated), false),
            ] {
                object.set_annotation(OPERATION_ANNOTATION, request);
                assert_eq!(run(&kind, &mut object), expected);
                assert_eq!(object.has_finalizer(&finalizer), is_held, "{request}");
                assert!(expected.is_err() || (object.is_observed() && !is_due(&object)), "{request}");
            }
        }
    }

    #[test]
    fn a_deletion_runs_only_while_the_object_is_held() {
        let mut object = asking_for("reconcile");
        assert_eq!(run(&Network::KIND, &mut object), Ok(OperationType::Create));
        object.metadata.deletion_timestamp = Some(Time(at("00:02").now));
        assert_eq!(run(&Network::KIND, &mut object), Ok(OperationType::Delete));
        assert_eq!(run(&Network::KIND, &mut object), Err(Idle::Released));
    }

    #[test]
    fn a_request_that_stays_begins_anew_only_with_a_later_timestamp() {
        for (request, r#type) in [("restore", OperationType::Restore), ("migrate", OperationType::Migrate)] {
            for (asked, is_new) in [("00:09.5", false), ("00:10.5", false), ("00:11.5", true)] {
                let mut object = asking_for(request);
                object.set_annotation(TIMESTAMP_ANNOTATION, &at(asked).now.to_string());
                fail(&mut object, r#type, &Failure::new(""), at("00:10").now);
                begin(&mut object, r#type, at("00:20"));
                assert_eq!(is_in_state(&object, r#type, OperationState::Processing), is_new, "{request} {asked}");
            }
        }
    }

    #[test]
    fn a_wait_becomes_a_failure_that_is_recorded_once() {
        let mut object = asking_for("");
        wait(&mut object, OperationType::Create, "a", at("00:00"));
        wait(&mut object, OperationType::Create, "b", at("04:00"));
        assert_eq!(overdue(&object, "b", at("04:59").now), None);
        let failure = overdue(&object, "b", at("05:00").now).unwrap().with_code("ERR_A");
        for time in ["05:00.7", "06:00"] {
            fail(&mut object, OperationType::Create, &failure, at(time).now);
        }
        let description = "still waiting after 300s: b";
        let time = "2026-01-01T00:05:00Z";
        let expected = json!({
            "lastOperation": {
                "type": "Create", "state": "Error", "progress": 50, "description": description, "lastUpdateTime": time,
            },
            "lastError": {"description": description, "codes": ["ERR_A"], "lastUpdateTime": time},
            "observedGeneration": 2,
        });
        assert_eq!(full::to_json(&object.status), expected);
    }
}
