//! What a Shoot's user can ask for: hibernate, wake, maintain and retry.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::metadata::MetaPatch;
use crate::{
    error::{Refusal, Result},
    resources::{
        gardener::{OPERATION_ANNOTATION, Shoot, shoot::HIBERNATION_SET_ANNOTATION},
        json,
    },
};

pub const RECONCILE: &str = "reconcile";
pub const MAINTAIN: &str = "maintain";
pub const RETRY: &str = "retry";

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
        Command::Retry => request(shoot, RETRY),
        _ if shoot.metadata.is_deleting() => {
            Err(Refusal::ShootDeleting.because(format!("Shoot {key} is being deleted, and can only be retried")))
        }
        Command::Maintain => request(shoot, MAINTAIN),
        Command::Hibernate | Command::Wake => Ok(set_hibernation(shoot, command == Command::Hibernate, now)),
    }
}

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
    shoot
        .requested_operations()
        .filter(|operation| *operation != RECONCILE && (*operation != RETRY || shoot.has_failed()))
}

fn request(shoot: &Shoot, operation: &str) -> Result<Option<Value>> {
    if let Some(other) = pending(shoot).find(|other| *other != operation) {
        return Err(Refusal::OperationPending.because(format!(
            "Shoot {} still waits for the operation {other:.60?}; let that start, or withdraw it by removing the \
             annotation {OPERATION_ANNOTATION}",
            shoot.metadata.key()
        )));
    }
    Ok(MetaPatch::of(shoot).annotation(OPERATION_ANNOTATION, Some(operation)).build())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::view;

    #[test]
    fn a_request_replaces_only_what_would_have_no_effect() {
        for (state, waiting, command, is_allowed) in [
            ("Failed", RECONCILE, Command::Retry, true),
            ("Failed", MAINTAIN, Command::Retry, false),
            ("Failed", RETRY, Command::Maintain, false),
            ("Succeeded", RETRY, Command::Maintain, true),
            ("Succeeded", "reconcile;rotate-ca-start", Command::Maintain, false),
            ("Succeeded", "rotate-ca-start", Command::Hibernate, true),
        ] {
            let metadata = json!({"annotations": {OPERATION_ANNOTATION: waiting}});
            let shoot = view(json!({"metadata": metadata, "status": {"lastOperation": {"state": state}}}));
            assert_eq!(patch(&shoot, command, Timestamp::UNIX_EPOCH).is_ok(), is_allowed, "{state} {waiting}");
        }
    }
}
