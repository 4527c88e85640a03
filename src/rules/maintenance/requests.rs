//! What maintenance asks of the gardenlet, through the Shoot's annotations.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    resources::{
        Whole,
        gardener::{
            OPERATION_ANNOTATION, Shoot,
            maintenance::{DEFERRED_OPERATION_ANNOTATION, NEEDS_RETRY_ANNOTATION, TASKS_ANNOTATION},
        },
        json,
    },
    rules::{
        commands::{self, MAINTAIN, RECONCILE, RETRY},
        cron::parse_duration,
        policy::MaintenancePolicy,
        shoot::requests::TASKS,
    },
};

/// The first minor version of Gardener that takes several operations in one annotation.
const OPERATION_LISTS: u64 = 133;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requests {
    /// The operation annotation afterwards.
    operations: Vec<String>,
    /// The annotation that these have come from.
    consumed: Option<&'static str>,
}

impl Requests {
    pub fn of(shoot: &Whole<Shoot>, now: Timestamp) -> Self {
        let view = &shoot.view;
        // An operation that waits makes the gardenlet act anyway, and must not be lost.
        let is_busy = commands::pending(view).any(|operation| operation != MAINTAIN);
        let needs_retry = view.metadata.is_annotated_true(NEEDS_RETRY_ANNOTATION);
        if is_busy || view.status.last_operation.is_none() || (view.has_failed() && !needs_retry) {
            return Self::none(view);
        }
        if view.has_failed() {
            return Self { operations: vec![RETRY.into()], consumed: Some(NEEDS_RETRY_ANNOTATION) };
        }
        let deferred =
            view.metadata.annotation(DEFERRED_OPERATION_ANNOTATION).unwrap_or_default().split(';').map(str::trim);
        let mut operations: Vec<String> = Vec::new();
        for operation in deferred.chain([RECONCILE]).chain(due_rotations(shoot, now)) {
            // `rotate-etcd-encryption-key-start` covers `rotate-etcd-encryption-key`.
            if !operation.is_empty() && !operations.iter().any(|earlier| earlier.starts_with(operation)) {
                operations.push(operation.to_owned());
            }
        }
        if view.status.gardener.predates(OPERATION_LISTS) {
            operations.truncate(1);
        }
        Self { operations, consumed: Some(DEFERRED_OPERATION_ANNOTATION) }
    }

    /// Only takes the request for maintenance away.
    pub fn none(shoot: &Shoot) -> Self {
        let others = shoot.requested_operations().filter(|operation| *operation != MAINTAIN);
        Self { operations: others.map(str::to_owned).collect(), consumed: None }
    }

    /// The operations that are new and worth a word.
    pub fn started(&self) -> impl Iterator<Item = &String> {
        self.operations.iter().filter(|operation| self.consumed.is_some() && *operation != RECONCILE)
    }

    pub fn annotations(&self) -> Value {
        let operations = (OPERATION_ANNOTATION, (!self.operations.is_empty()).then(|| self.operations.join(";")));
        [operations].into_iter().chain(self.consumed.map(|name| (name, None))).collect()
    }
}

fn due_rotations(shoot: &Whole<Shoot>, now: Timestamp) -> impl Iterator<Item = &str> {
    let Whole { view, json: whole } = shoot;
    let has_ssh = !view.is_workerless()
        && whole.pointer("/spec/provider/workersSettings/sshAccess/enabled") != Some(&json!(false));
    let etcd_phase = json::text(whole, "/status/credentials/rotation/etcdEncryptionKey/phase");
    let rotations = [
        ("sshKeypair", "rotate-ssh-keypair", has_ssh),
        ("observability", "rotate-observability-credentials", true),
        (
            "etcdEncryptionKey",
            "rotate-etcd-encryption-key",
            !view.spec.hibernation.enabled && matches!(etcd_phase, "" | "Completed"),
        ),
    ];
    rotations.into_iter().filter_map(move |(name, operation, is_possible)| {
        let period = parse_duration(json::text(
            whole,
            &format!("/spec/maintenance/autoRotation/credentials/{name}/rotationPeriod"),
        ))?;
        let completed =
            json::text(whole, &format!("/status/credentials/rotation/{name}/lastCompletionTime")).parse().ok();
        let age = now.duration_since(completed.or(view.metadata.creation_timestamp)?);
        (is_possible && period.is_positive() && age > period).then_some(operation)
    })
}

/// The tasks annotation afterwards.
pub fn tasks(shoot: &Value, policy: &MaintenancePolicy) -> String {
    let annotation = shoot.pointer("/metadata/annotations").and_then(|all| all.get(TASKS_ANNOTATION)?.as_str());
    let mut tasks: Vec<&str> = annotation.unwrap_or_default().split(',').filter(|task| !task.is_empty()).collect();
    let restarts = [
        policy.enable_shoot_control_plane_restarter.then_some("restartControlPlanePods"),
        policy.enable_shoot_core_addon_restarter.then_some("restartCoreAddons"),
    ];
    for task in TASKS.into_iter().chain(restarts.into_iter().flatten()) {
        if !tasks.contains(&task) {
            tasks.push(task);
        }
    }
    tasks.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operation_follows_the_state_of_the_shoot() {
        let state = |state: &str| json!({"status": {"lastOperation": {"state": state}}});
        let annotated = |name: &str, value: &str| json!({"metadata": {"annotations": {name: value}}});
        let rotated = |name: &str, period: &str| json!({"spec": {"maintenance": {"autoRotation": {"credentials": {name: {"rotationPeriod": period}}}}}});
        let deferred = annotated(DEFERRED_OPERATION_ANNOTATION, "rotate-ca-start");
        let old = json!({"status": {"gardener": {"version": "v1.83.0"}}});
        let asleep = json!({"spec": {"hibernation": {"enabled": true}}});
        for (patches, expected) in [
            (vec![], ""),
            (vec![state("Failed")], ""),
            (vec![state("Failed"), annotated(NEEDS_RETRY_ANNOTATION, "true")], "retry"),
            (vec![state("Succeeded")], "reconcile"),
            (vec![state("Error"), deferred.clone()], "rotate-ca-start;reconcile"),
            (vec![state("Succeeded"), deferred.clone(), old], "rotate-ca-start"),
            (
                vec![state("Succeeded"), deferred, annotated(OPERATION_ANNOTATION, "rotate-ssh-keypair")],
                "rotate-ssh-keypair",
            ),
            (vec![state("Succeeded"), rotated("observability", "24h")], "reconcile;rotate-observability-credentials"),
            (vec![state("Succeeded"), rotated("observability", "49h")], "reconcile"),
            (vec![state("Succeeded"), rotated("observability", "0s")], "reconcile"),
            (vec![state("Succeeded"), rotated("sshKeypair", "24h")], "reconcile"),
            (vec![state("Succeeded"), rotated("etcdEncryptionKey", "24h"), asleep], "reconcile"),
        ] {
            let base = json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z", "annotations": {OPERATION_ANNOTATION: MAINTAIN}}});
            let shoot = Whole::decode(patches.iter().fold(base, json::merged)).unwrap();
            let requests = Requests::of(&shoot, "2026-01-03T00:00:00Z".parse().unwrap());
            assert_eq!(requests.operations.join(";"), expected, "{patches:?}");
        }
    }
}
