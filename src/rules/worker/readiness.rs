//! Whether MCM has brought the machines to where the plan wants them.

use super::{provider::Provider, zone::Zone};
use crate::{
    resources::{
        full::{
            Typed,
            machines::{
                ConditionStatus, DeploymentConditionType, FailedMachine, Machine, MachineClass, MachineDeployment,
                MachineOperation, MachineSet,
            },
        },
        machines::DEPLOYMENT_LABEL,
    },
    rules::extension::{Failure, Progress},
};

/// Each condition of a deployment that may be absent, with the status that it must not have.
const BAD_CONDITIONS: [(DeploymentConditionType, ConditionStatus); 3] = [
    (DeploymentConditionType::Progressing, ConditionStatus::False),
    (DeploymentConditionType::ReplicaFailure, ConditionStatus::True),
    (DeploymentConditionType::Frozen, ConditionStatus::True),
];

/// The MachineDeployments, MachineSets and Machines in a Worker's namespace, as they were just read.
#[derive(Clone, Debug, Default)]
pub struct LiveMachines {
    pub deployments: Vec<MachineDeployment>,
    pub sets: Vec<MachineSet>,
    pub machines: Vec<Machine>,
}

impl LiveMachines {
    fn deployment(&self, zone: &Zone) -> Option<&MachineDeployment> {
        self.deployments.iter().find(|deployment| deployment.name() == zone.name)
    }
}

/// Whether every zone has its machines ready, or has none left if the Shoot is hibernating.
pub fn judge(
    provider: &dyn Provider,
    zones: &[Zone],
    live: &LiveMachines,
    is_hibernating: bool,
) -> Result<Progress, Failure> {
    check_failures(provider, zones.iter().filter_map(|zone| live.deployment(zone)))?;
    let cause = if is_hibernating {
        // Stopping MCM with a machine left would leave it running for good.
        zones.iter().any(|zone| has_machines(zone, live)).then(|| "the machines are being deleted".to_owned())
    } else {
        zones.iter().find_map(|zone| Some(format!("MachineDeployment {}: {}", zone.name, why_not_ready(zone, live)?)))
    };
    Ok(cause.map_or(Progress::Done, Progress::Waiting))
}

/// Fails with the provider's own message if a machine has failed, which ends a wait at once.
pub fn check_failures<'a>(
    provider: &dyn Provider,
    deployments: impl IntoIterator<Item = &'a MachineDeployment>,
) -> Result<(), Failure> {
    let mut failed = deployments.into_iter().flat_map(|deployment| &deployment.status.failed_machines);
    let Some(FailedMachine { name, last_operation }) = failed.next() else { return Ok(()) };
    let others = match failed.count() {
        0 => String::new(),
        count => format!(" (and {count} more)"),
    };
    let description = format!("machine {name}{others} has failed: {:.1000}", last_operation.description);
    let code = provider.error_code(&last_operation.description).or_else(|| gardener_code(last_operation));
    Err(Failure { description, code: code.map(Into::into) })
}

/// Gardener's error code for a failure, where MCM's own says enough.
fn gardener_code(failure: &MachineOperation) -> Option<&'static str> {
    match failure.error_code.as_deref()? {
        "Unauthenticated" => Some("ERR_INFRA_UNAUTHENTICATED"),
        "PermissionDenied" => Some("ERR_INFRA_UNAUTHORIZED"),
        "InvalidArgument" => Some("ERR_CONFIGURATION_PROBLEM"),
        "ResourceExhausted" if failure.description.to_lowercase().contains("quota") => Some("ERR_INFRA_QUOTA_EXCEEDED"),
        "ResourceExhausted" => Some("ERR_INFRA_RESOURCES_DEPLETED"),
        _ => None,
    }
}

/// What to wait for if a zone's class is being deleted. It vanishes with its last machine, and no other can be made.
pub fn doomed_class(zones: &[Zone], classes: &[MachineClass]) -> Option<String> {
    let is_usable = |name: &str| classes.iter().any(|class| class.name() == name && !class.is_deleting());
    let name = zones.iter().map(|zone| &zone.class_name).find(|name| !is_usable(name))?;
    Some(format!("MachineClass {name} is being deleted; remove its finalizer, and it is made again"))
}

fn has_machines(zone: &Zone, live: &LiveMachines) -> bool {
    live.deployment(zone).is_some_and(|deployment| deployment.status.replicas.unwrap_or_default() != 0)
        || live.machines.iter().any(|machine| machine.label(DEPLOYMENT_LABEL) == Some(&zone.name))
}

fn why_not_ready(zone: &Zone, live: &LiveMachines) -> Option<String> {
    let has_set = live.sets.iter().any(|set| set.spec.template.spec.class.name == zone.class_name);
    match live.deployment(zone) {
        Some(deployment) if has_set => why_not_settled(deployment),
        _ => Some("MCM has not made its MachineSet; check that MCM runs".into()),
    }
}

fn why_not_settled(deployment: &MachineDeployment) -> Option<String> {
    let wanted = deployment.spec.replicas;
    let status = &deployment.status;
    let count = |count: Option<i32>| count.unwrap_or_default();
    if deployment.is_deleting() {
        return Some("it is still being deleted, and will be made again".into());
    }
    if status.observed_generation.unwrap_or_default() < deployment.metadata.generation.unwrap_or_default() {
        return Some("MCM has not seen its latest change".into());
    }
    let updated = count(status.updated_replicas);
    let has_unavailable = count(status.unavailable_replicas) > count(status.preserved_failed_replicas);
    if updated != wanted || count(status.replicas) != wanted || has_unavailable {
        let available = count(status.available_replicas);
        return Some(format!("{updated}/{wanted} machines are up to date, and {available} available"));
    }
    if let Some((r#type, bad)) = BAD_CONDITIONS.into_iter().find(|(r#type, bad)| status.has_condition(*r#type, *bad)) {
        return Some(format!("its condition {type} is {bad}"));
    }
    let is_available = status.has_condition(DeploymentConditionType::Available, ConditionStatus::True);
    (!is_available).then(|| "it is not available".into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::{full::Resource, json},
        rules::worker::provider::BuiltIn,
    };

    #[test]
    fn the_provider_classifies_a_message_before_mcms_code_does() {
        for (code, message, expected) in [
            ("Internal", "QUOTA_EXCEEDED: the limit of CPUS is 24", Some("ERR_INFRA_QUOTA_EXCEEDED")),
            ("PermissionDenied", "403: Rate Limit Exceeded", Some("ERR_INFRA_RATE_LIMITS_EXCEEDED")),
            ("PermissionDenied", "403: the key is revoked", Some("ERR_INFRA_UNAUTHORIZED")),
            ("Internal", "cannot create shoot--dev--quota-exceeded-z1", None),
        ] {
            let failed = json!({"name": "a", "lastOperation": {"errorCode": code, "description": message}});
            let deployment = MachineDeployment::decode(json!({"status": {"failedMachines": [failed]}})).unwrap();
            assert_eq!(check_failures(&BuiltIn, [&deployment]).unwrap_err().code(), expected, "{message}");
        }
    }

    #[test]
    fn a_deployment_is_ready_only_with_every_count_and_condition_in_order() {
        let available = json!({"type": "Available", "status": "True"});
        let status = json!({"observedGeneration": 2, "replicas": 3, "updatedReplicas": 3, "conditions": [available]});
        let ready = json!({"metadata": {"generation": 2}, "spec": {"replicas": 3}, "status": status});
        for (patch, is_ready) in [
            (json!({}), true),
            (json!({"status": {"unavailableReplicas": 1, "preservedFailedReplicas": 1}}), true),
            (json!({"status": {"unavailableReplicas": 2, "preservedFailedReplicas": 1}}), false),
            (json!({"status": {"replicas": 4}}), false),
            (json!({"status": {"updatedReplicas": 2}}), false),
            (json!({"status": {"conditions": []}}), false),
            (json!({"status": {"conditions": [available, {"type": "Frozen", "status": "True"}]}}), false),
            (json!({"metadata": {"generation": 3}}), false),
            (json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}), false),
        ] {
            let deployment = MachineDeployment::decode(json::merged(ready.clone(), &patch)).unwrap();
            assert_eq!(why_not_settled(&deployment).is_none(), is_ready, "{patch}");
        }
    }
}
