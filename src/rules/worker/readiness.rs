//! Whether MCM has brought the machines to where the plan wants them.

use serde_json::Value;

use super::{Failure, Progress, plan::Zone};
use crate::{
    resources::{
        Whole, json,
        machines::{DEPLOYMENT_LABEL, FailedMachine, MachineDeployment},
    },
    rules::machine_state::MachineObjects,
};

pub const CLASS_NAME: &str = "/spec/template/spec/class/name";
/// Each condition of a deployment that may be absent, with the status that it must not have.
const BAD_CONDITIONS: [(&str, &str); 3] = [("Progressing", "False"), ("ReplicaFailure", "True"), ("Frozen", "True")];

/// A machine that has failed ends the wait at once, with the provider's own message.
pub fn check_failures<'a>(deployments: impl IntoIterator<Item = &'a Whole<MachineDeployment>>) -> Result<(), Failure> {
    let mut failed = deployments.into_iter().flat_map(|deployment| &deployment.view.status.failed_machines);
    let Some(FailedMachine { name, last_operation }) = failed.next() else { return Ok(()) };
    let code = match last_operation.error_code.as_str() {
        "Unauthenticated" => Some("ERR_INFRA_UNAUTHENTICATED"),
        "PermissionDenied" => Some("ERR_INFRA_UNAUTHORIZED"),
        "InvalidArgument" => Some("ERR_CONFIGURATION_PROBLEM"),
        "ResourceExhausted" if last_operation.description.to_lowercase().contains("quota") => {
            Some("ERR_INFRA_QUOTA_EXCEEDED")
        }
        "ResourceExhausted" => Some("ERR_INFRA_RESOURCES_DEPLETED"),
        _ => None,
    };
    let others =
        Some(failed.count()).filter(|count| *count > 0).map(|count| format!(" (and {count} more)")).unwrap_or_default();
    Err(Failure {
        description: format!("machine {name}{others} has failed: {:.1000}", last_operation.description),
        code,
    })
}

pub fn judge(zones: &[Zone], objects: &MachineObjects, is_hibernating: bool) -> Result<Progress, Failure> {
    let deployment_of = |zone: &Zone| objects.deployments.iter().find(|it| it.view.metadata.name == zone.name);
    check_failures(zones.iter().filter_map(deployment_of))?;
    if is_hibernating {
        // Stopping MCM with a machine left would leave it running for good.
        let is_wanted = |name: Option<&str>| zones.iter().any(|zone| Some(zone.name.as_str()) == name);
        let is_empty = zones.iter().filter_map(deployment_of).all(|deployment| deployment.view.status.replicas == 0)
            && !objects.machines.iter().any(|machine| is_wanted(machine.view.metadata.labels.get(DEPLOYMENT_LABEL)));
        return Ok(if is_empty { Progress::Done } else { Progress::Waiting("the machines are being deleted".into()) });
    }
    for zone in zones {
        let has_set = objects.sets.iter().any(|set| json::text(&set.json, CLASS_NAME) == zone.class_name);
        let pending = match deployment_of(zone) {
            Some(deployment) if has_set => pending(deployment),
            _ => Some("MCM has not made its MachineSet; check that MCM runs".into()),
        };
        if let Some(cause) = pending {
            return Ok(Progress::Waiting(format!("MachineDeployment {}: {cause}", zone.name)));
        }
    }
    Ok(Progress::Done)
}

/// A class that is being deleted vanishes with its last machine, and then no other can be made.
pub fn doomed_class<'a>(zones: &[Zone], class_of: impl Fn(&Zone) -> Option<&'a Value>) -> Option<String> {
    let is_doomed =
        |zone: &&Zone| class_of(zone).is_none_or(|it| json::member(it, "/metadata/deletionTimestamp").is_some());
    let name = &zones.iter().find(is_doomed)?.class_name;
    Some(format!("MachineClass {name} is being deleted; remove its finalizer, and it is made again"))
}

fn pending(Whole { view, json: whole }: &Whole<MachineDeployment>) -> Option<String> {
    let number = |pointer| whole.pointer(pointer).and_then(Value::as_i64).unwrap_or_default();
    let has = |(r#type, status): (&str, &str)| {
        json::items(whole, "/status/conditions")
            .iter()
            .any(|it| (json::text(it, "/type"), json::text(it, "/status")) == (r#type, status))
    };
    let (wanted, status) = (view.spec.replicas, &view.status);
    if view.metadata.is_deleting() {
        Some("it is still being deleted, and will be made again".into())
    } else if number("/status/observedGeneration") < view.metadata.generation {
        Some("MCM has not seen its latest change".into())
    } else if status.updated_replicas != wanted
        || status.replicas != wanted
        || number("/status/unavailableReplicas") > number("/status/preservedFailedReplicas")
    {
        let (updated, available) = (status.updated_replicas, status.available_replicas);
        Some(format!("{updated}/{wanted} machines are up to date, and {available} available"))
    } else if let Some((r#type, status)) = BAD_CONDITIONS.into_iter().find(|bad| has(*bad)) {
        Some(format!("its condition {type} is {status}"))
    } else {
        (!has(("Available", "True"))).then(|| "it is not available".into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
            let deployment = Whole::decode(json::merged(ready.clone(), &patch)).unwrap();
            assert_eq!(pending(&deployment).is_none(), is_ready, "{patch}");
        }
    }
}
