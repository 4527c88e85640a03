//! What a Shoot's user can ask for: hibernate, wake, maintain and retry.

use std::fmt::Display;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::rotation;
use super::{admission, metadata::MetaPatch};
use crate::{
    error::{Refusal, Result},
    resources::{
        annotations::{HIBERNATION_SET_ANNOTATION, OPERATION_ANNOTATION},
        gardener::{Operation, Shoot},
        json,
    },
};

/// One thing that a user can ask of a Shoot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Hibernate,
    Wake,
    Maintain,
    Retry,
}

/// The merge patch that carries the command out, unless the Shoot already has it.
pub fn patch(shoot: &Shoot, command: Command, now: Timestamp) -> Result<Option<Value>> {
    let key = shoot.metadata.key();
    match command {
        Command::Retry if !shoot.has_failed() => Err(Refusal::ShootNotFailed
            .because(format!("Shoot {key} cannot be retried, as its last operation is not in state Failed"))),
        // A deletion that has failed can be retried like any other operation.
        Command::Retry => request(shoot, Operation::Retry),
        _ if shoot.metadata.is_deleting() => {
            Err(Refusal::ShootDeleting.because(format!("Shoot {key} is being deleted, and can only be retried")))
        }
        Command::Maintain => request(shoot, Operation::Maintain),
        Command::Hibernate | Command::Wake => {
            let enabled = command == Command::Hibernate;
            check_hibernation(shoot, enabled)?;
            Ok(set_hibernation(shoot, enabled, now))
        }
    }
}

/// The merge patch that retries a failed Shoot in place of whatever else it asks for.
///
/// This is for a Shoot that no person looks after. Gardener takes up no other operation until the Shoot is retried.
pub fn insist_on_retry(shoot: &Shoot) -> Option<Value> {
    let retry = MetaPatch::new(shoot).annotation(OPERATION_ANNOTATION, Some(Operation::Retry.as_str()));
    retry.build().filter(|_| shoot.has_failed())
}

/// Fails if Gardener's API server would refuse to hibernate or wake the Shoot now.
pub fn check_hibernation(shoot: &Shoot, enabled: bool) -> Result<()> {
    if shoot.spec.hibernation.enabled == enabled {
        return Ok(());
    }
    let verb = if enabled { "hibernate" } else { "wake" };
    let refuse = |reason: Refusal, cause: String| {
        Err(reason.because(format!("cannot {verb} Shoot {}: {cause}", shoot.metadata.key())))
    };
    if let Err(error) = admission::spec::check_changeable(shoot) {
        return refuse(error.refusal().unwrap_or(Refusal::RejectedByCluster), error.to_string());
    }
    match admission::hibernation::obstacle(shoot).filter(|_| enabled) {
        Some(obstacle) => refuse(Refusal::RejectedByCluster, obstacle.reason),
        None => Ok(()),
    }
}

/// The merge patch that hibernates or wakes a Shoot, unless its spec says so already. It notes the time, so that a
/// schedule that fired earlier cannot undo it.
pub fn set_hibernation(shoot: &Shoot, enabled: bool, now: Timestamp) -> Option<Value> {
    (shoot.spec.hibernation.enabled != enabled).then(|| {
        json!({
            "metadata": {"annotations": {HIBERNATION_SET_ANNOTATION: json::time(now)}},
            "spec": {"hibernation": {"enabled": enabled}},
        })
    })
}

/// The requested operations that would be lost if the annotation were replaced. Gardener's API
/// server leaves a `reconcile` or `retry` in place that does not apply.
pub fn pending(shoot: &Shoot) -> impl Iterator<Item = &str> {
    shoot.requested_operations().filter(|operation| match operation.parse() {
        Ok(Operation::Reconcile) => false,
        Ok(Operation::Retry) => shoot.has_failed(),
        _ => true,
    })
}

/// The requested operations that nothing will take up, because Espalier runs the Shoot and only a gardenlet knows them.
pub fn unserved(shoot: &Shoot) -> impl Iterator<Item = &str> {
    let is_served = |it: &str| {
        matches!(it.parse(), Ok(Operation::Reconcile | Operation::Retry | Operation::Maintain))
            || it.parse::<rotation::Request>().is_ok()
    };
    shoot.requested_operations().filter(move |operation| shoot.status.gardener.is_espalier() && !is_served(operation))
}

/// The merge patch that asks for an operation, unless the Shoot asks for it already. It fails if another one waits.
pub fn request(shoot: &Shoot, operation: impl Display) -> Result<Option<Value>> {
    let operation = operation.to_string();
    if let Some(other) = unserved(shoot).next() {
        return Err(Refusal::OperationPending.because(format!(
            "Shoot {} asks for the operation {other:.60?}, which Espalier does not carry out; remove the annotation \
             {OPERATION_ANNOTATION}",
            shoot.metadata.key()
        )));
    }
    if let Some(other) = pending(shoot).find(|other| *other != operation) {
        return Err(Refusal::OperationPending.because(format!(
            "Shoot {} still waits for the operation {other:.60?}; let that start, or withdraw it by removing the \
             annotation {OPERATION_ANNOTATION}",
            shoot.metadata.key()
        )));
    }
    Ok(MetaPatch::new(shoot).annotation(OPERATION_ANNOTATION, Some(&operation)).build())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::view;

    #[test]
    fn a_request_replaces_only_what_would_have_no_effect() {
        for (state, waiting, command, is_allowed) in [
            ("Failed", "reconcile", Command::Retry, true),
            ("Failed", "maintain", Command::Retry, false),
            ("Failed", "retry", Command::Maintain, false),
            ("Succeeded", "retry", Command::Maintain, true),
            ("Succeeded", "reconcile;rotate-ca-start", Command::Maintain, false),
            ("Succeeded", "rotate-ca-start", Command::Hibernate, true),
        ] {
            let metadata = json!({"annotations": {OPERATION_ANNOTATION: waiting}});
            let shoot = view(json!({"metadata": metadata, "status": {"lastOperation": {"state": state}}}));
            assert_eq!(patch(&shoot, command, Timestamp::UNIX_EPOCH).is_ok(), is_allowed, "{state} {waiting}");
        }
    }

    #[test]
    fn a_request_does_not_wait_behind_one_that_nobody_will_take_up() {
        let metadata = json!({"annotations": {OPERATION_ANNOTATION: "rollout-workers=a"}});
        let status = json!({"gardener": {"version": crate::resources::gardener::Agent::ESPALIER}});
        let shoot = view(json!({"metadata": metadata, "status": status}));
        let refusal = patch(&shoot, Command::Maintain, Timestamp::UNIX_EPOCH).unwrap_err();
        assert!(refusal.to_string().contains("does not carry out; remove the annotation"), "{refusal}");
    }
}
