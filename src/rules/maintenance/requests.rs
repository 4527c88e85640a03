//! What maintenance asks of the gardenlet, through the Shoot's annotations.

use jiff::Timestamp;

use crate::{
    resources::{
        annotations::{DEFERRED_OPERATION_ANNOTATION, NEEDS_RETRY_ANNOTATION, OPERATION_ANNOTATION},
        full::{
            self, Typed,
            gardener::{maintenance::RotationPeriod, shoot_status::Rotation},
        },
        gardener::{Operation, Shoot, maintenance::Task},
    },
    rules::{admission::updates::FORCE_IN_PLACE_UPDATE, commands, cron::parse_duration, policy::MaintenancePolicy},
};

/// The first minor version of Gardener that takes several operations in one annotation.
const OPERATION_LISTS: u64 = 133;

/// The operations that wait on a Shoot after its maintenance.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OperationRequests {
    /// They are text, because users can ask for operations that only a gardenlet knows.
    operations: Vec<String>,
    /// The annotation that these have come from, which is removed. `None` if nothing new is asked for.
    consumed: Option<&'static str>,
}

impl OperationRequests {
    /// Asks for a reconcile, together with `rotations` and what the user has deferred, or for a retry.
    pub fn new(shoot: &Shoot, rotations: &[Operation]) -> Self {
        // An operation that waits makes the gardenlet act anyway, and must not be lost.
        // `force-in-place-update` only permits a change, and cannot stand beside another operation, so it is replaced.
        let is_idle = |operation: &str| [Operation::Maintain.as_str(), FORCE_IN_PLACE_UPDATE].contains(&operation);
        let is_busy = !commands::pending(shoot).all(is_idle);
        let needs_retry = shoot.metadata.is_annotated_true(NEEDS_RETRY_ANNOTATION);
        if is_busy || shoot.status.last_operation.is_none() || (shoot.has_failed() && !needs_retry) {
            return Self::none(shoot);
        }
        if shoot.has_failed() {
            return Self { operations: vec![Operation::Retry.to_string()], consumed: Some(NEEDS_RETRY_ANNOTATION) };
        }
        let deferred = shoot.metadata.annotation(DEFERRED_OPERATION_ANNOTATION).unwrap_or_default();
        let own = [Operation::Reconcile].iter().chain(rotations).map(|operation| operation.as_str());
        let mut operations: Vec<String> = Vec::new();
        for operation in deferred.split(';').map(str::trim).chain(own) {
            // `rotate-etcd-encryption-key-start` covers `rotate-etcd-encryption-key`.
            if !operation.is_empty() && !operations.iter().any(|earlier| earlier.starts_with(operation)) {
                operations.push(operation.to_owned());
            }
        }
        if shoot.status.gardener.predates(OPERATION_LISTS) {
            operations.truncate(1);
        }
        Self { operations, consumed: Some(DEFERRED_OPERATION_ANNOTATION) }
    }

    /// Asks for nothing, and only takes the request for maintenance away.
    pub fn none(shoot: &Shoot) -> Self {
        let others = shoot.requested_operations().filter(|operation| *operation != Operation::Maintain.as_str());
        Self { operations: others.map(str::to_owned).collect(), consumed: None }
    }

    /// The operations that are new and worth a word in the report.
    pub fn started(&self) -> impl Iterator<Item = &String> {
        let is_new = |operation: &&String| self.consumed.is_some() && *operation != Operation::Reconcile.as_str();
        self.operations.iter().filter(is_new)
    }

    /// The value of the operation annotation, or `None` if the annotation is to go.
    pub fn annotation(&self) -> Option<String> {
        (!self.operations.is_empty()).then(|| self.operations.join(";"))
    }

    /// Writes the requests into the Shoot's annotations.
    pub fn annotate(&self, shoot: &mut full::gardener::Shoot) {
        match self.annotation() {
            Some(operations) => shoot.set_annotation(OPERATION_ANNOTATION, &operations),
            None => shoot.remove_annotation(OPERATION_ANNOTATION),
        }
        if let Some(consumed) = self.consumed {
            shoot.remove_annotation(consumed);
        }
    }
}

/// When credentials that were `issued` then have got as old as a Shoot's `period` allows, if it has one.
pub fn rotation_date(period: &str, issued: Timestamp) -> Option<Timestamp> {
    issued.checked_add(parse_duration(period).filter(jiff::SignedDuration::is_positive)?).ok()
}

/// The rotations of credentials that are older than the Shoot allows, and that can be rotated now.
pub fn due_rotations(shoot: &full::gardener::Shoot, now: Timestamp) -> Vec<Operation> {
    let is_due = |period: &RotationPeriod, last: &Rotation| {
        let issued = last.last_completion_time.as_ref().or(shoot.metadata.creation_timestamp.as_ref());
        issued.and_then(|issued| rotation_date(&period.rotation_period, issued.0)).is_some_and(|date| now > date)
    };
    let periods = &shoot.spec.maintenance.auto_rotation.credentials;
    let last = &shoot.status.credentials.rotation;
    let mut rotations = Vec::new();
    if shoot.has_ssh_access() && is_due(&periods.ssh_keypair, &last.ssh_keypair) {
        rotations.push(Operation::RotateSshKeypair);
    }
    if is_due(&periods.observability, &last.observability) {
        rotations.push(Operation::RotateObservabilityCredentials);
    }
    if !shoot.wants_hibernation()
        && last.etcd_encryption_key.is_at_rest()
        && is_due(&periods.etcd_encryption_key, &last.etcd_encryption_key)
    {
        rotations.push(Operation::RotateEtcdEncryptionKey);
    }
    rotations
}

/// What every maintenance has the gardenlet do besides the updates, in words.
pub fn describe_tasks(policy: &MaintenancePolicy) -> Vec<String> {
    let tasks = [
        (true, "Reconciles the Shoot, with its Infrastructure and its DNS records."),
        (
            policy.enable_shoot_control_plane_restarter,
            "Asks the gardenlet to restart the controllers of the control plane.",
        ),
        (policy.enable_shoot_core_addon_restarter, "Asks the gardenlet to restart the core add-ons, such as CoreDNS."),
    ];
    tasks.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words.to_owned()).collect()
}

/// The value of the tasks annotation after a maintenance. `listed` is its value before.
pub fn tasks(listed: &str, policy: &MaintenancePolicy) -> String {
    let mut tasks: Vec<&str> = listed.split(',').filter(|task| !task.is_empty()).collect();
    let restarts = [
        policy.enable_shoot_control_plane_restarter.then_some(Task::RestartControlPlanePods),
        policy.enable_shoot_core_addon_restarter.then_some(Task::RestartCoreAddons),
    ];
    for task in Task::DEPLOYMENTS.into_iter().chain(restarts.into_iter().flatten()).map(Task::as_str) {
        if !tasks.contains(&task) {
            tasks.push(task);
        }
    }
    tasks.join(",")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::{full::Resource, json::merged},
        testing::view,
    };

    #[test]
    fn the_operation_follows_the_state_of_the_shoot() {
        let state = |state: &str| json!({"status": {"lastOperation": {"state": state}}});
        let annotated = |name: &str, value: &str| json!({"metadata": {"annotations": {name: value}}});
        let rotated = |name: &str, period: &str| {
            let credentials = json!({name: {"rotationPeriod": period}});
            json!({"spec": {"maintenance": {"autoRotation": {"credentials": credentials}}}})
        };
        let deferred = annotated(DEFERRED_OPERATION_ANNOTATION, "rotate-ca-start");
        let old = json!({"status": {"gardener": {"version": "v1.83.0"}}});
        let asleep = json!({"spec": {"hibernation": {"enabled": true}}});
        for (patches, expected) in [
            (vec![], ""),
            (vec![state("Failed")], ""),
            (vec![state("Failed"), annotated(NEEDS_RETRY_ANNOTATION, "true")], "retry"),
            (vec![state("Succeeded")], "reconcile"),
            (vec![state("Succeeded"), annotated(OPERATION_ANNOTATION, FORCE_IN_PLACE_UPDATE)], "reconcile"),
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
            let created = json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}});
            let shoot = patches.iter().fold(merged(created, &annotated(OPERATION_ANNOTATION, "maintain")), merged);
            let now = "2026-01-03T00:00:00Z".parse().unwrap();
            let rotations = due_rotations(&full::gardener::Shoot::decode(shoot.clone()).unwrap(), now);
            let requests = OperationRequests::new(&view(shoot), &rotations);
            assert_eq!(requests.operations.join(";"), expected, "{patches:?}");
        }
    }
}
