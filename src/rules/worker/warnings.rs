//! What a Worker's pools ask for and do not get, though their machines can be built.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::Value;

use super::{plan, provider::Provider, zone::Zone};
use crate::{
    resources::{
        Parsed,
        annotations::OPERATION_ANNOTATION,
        full::{
            Resource, Typed,
            extensions::{AnyExtension, Worker},
        },
        gardener::{Operation, OperationState, OperationType},
    },
    rules::{
        conditions::name_some,
        extension::handshake,
        fields::{
            self, Fields,
            Handling::{self, Only, Within},
        },
    },
};

/// What becomes of the fields of a pool, whichever the provider is.
const POOL: Fields = Fields {
    handled: &[
        "annotations",
        "architecture",
        "labels",
        "machineType",
        "maxSurge",
        "maxUnavailable",
        "maximum",
        "minimum",
        "name",
        "nodeAgentSecretName",
        "priority",
        "providerConfig",
        "zones",
        // The seed's agent has put these two into the user data.
        "kubeletConfig",
        "kubernetesVersion",
    ],
    others: &[
        ("clusterAutoscaler", AUTOSCALER_OPTIONS),
        ("machineControllerManager", MCM_SETTINGS),
        ("machineImage", Handling::parts(&["name", "version"])),
        ("nodeTemplate", Handling::parts(&["capacity", "virtualCapacity"])),
        ("taints", Handling::parts(&["effect", "key", "timeAdded", "value"])),
        // Updates in place are refused.
        ("updateStrategy", Only(&[r#""AutoRollingUpdate""#])),
        ("userDataSecretRef", Within(Fields { handled: &["key", "name"], others: &[("optional", Only(&["false"]))] })),
    ],
};

/// A pool's `clusterAutoscaler`, in a Worker and in a Shoot.
pub const AUTOSCALER_OPTIONS: Handling = Handling::parts(&[
    "maxNodeProvisionTime",
    "scaleDownGpuUtilizationThreshold",
    "scaleDownUnneededTime",
    "scaleDownUnreadyTime",
    "scaleDownUtilizationThreshold",
]);

/// `inPlaceUpdateTimeout` is left out. No pool is updated in place, and a new field in a template replaces machines.
const MCM_SETTINGS: Handling = Handling::parts(&[
    "autoPreserveFailedMachineMax",
    "disableHealthTimeout",
    "machineCreationTimeout",
    "machineDrainTimeout",
    "machineHealthTimeout",
    "machinePreserveTimeout",
    "maxEvictRetries",
    "nodeConditions",
]);

/// The reasons of the Events that tell a [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
pub enum Reason {
    SettingsIgnored,
    ZonesWithoutSurge,
}

/// Something that the author of a Worker would not expect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub reason: Reason,
    pub message: String,
}

/// The warnings about a Worker. One that cannot be planned has none, since its failure says more.
pub fn find(provider: &dyn Provider, worker: &Parsed<Worker>, cluster: &Value) -> Vec<Warning> {
    let Ok(zones) = plan::zones(provider, worker, cluster) else { return Vec::new() };
    ignored_settings(provider, worker).into_iter().chain(zones_without_surge(&zones)).collect()
}

/// Whether the next pass over this Worker is the first of an operation that builds machines. The later ones, every few
/// seconds, need not warn again.
pub fn are_due(worker: &AnyExtension) -> bool {
    let operation = handshake::next_operation(&Worker::KIND, worker);
    let is_under_way =
        worker.status.last_operation.as_ref().is_some_and(|last| last.state != OperationState::Succeeded);
    let is_asked_again = worker.annotation(OPERATION_ANNOTATION) == Some(Operation::Reconcile.as_str());
    matches!(operation, Ok(OperationType::Create | OperationType::Reconcile | OperationType::Restore))
        && (!is_under_way || is_asked_again)
}

fn ignored_settings(provider: &dyn Provider, worker: &Parsed<Worker>) -> Option<Warning> {
    let mut paths = Vec::new();
    for (pool, whole) in plan::pools(worker) {
        let parent = format!("spec.pools[{:.60}]", pool.name);
        let members = whole.as_object().into_iter().flatten();
        let left = members.filter(|(name, _)| !provider.pool_fields().contains(&name.as_str()));
        paths.extend(left.flat_map(|(name, value)| POOL.ignored_in_field(&parent, name, value)));
    }
    let message = format!("The machines are built without these settings: {}.", fields::list(&paths));
    (!paths.is_empty()).then_some(Warning { reason: Reason::SettingsIgnored, message })
}

/// MCM takes two bounds of zero to mean that one machine may be unavailable.
fn zones_without_surge(zones: &[Zone]) -> Option<Warning> {
    let is_zero = |bound: &Option<IntOrString>| match bound {
        Some(IntOrString::String(percent)) => percent == "0%",
        other => *other == Some(IntOrString::Int(0)),
    };
    let has_no_room = |zone: &&Zone| is_zero(&zone.rollout.max_surge) && is_zero(&zone.rollout.max_unavailable);
    let names: Vec<&str> =
        zones.iter().filter(|zone| zone.maximum > 0).filter(has_no_room).map(|zone| zone.name.as_str()).collect();
    let message = format!(
        "maxSurge and maxUnavailable are spread over a pool's zones, and both come to 0 for {}. There, a rollout \
         drains a machine before it is replaced. To avoid that, raise maxSurge to the pool's number of zones.",
        name_some(&names)
    );
    (!names.is_empty()).then_some(Warning { reason: Reason::ZonesWithoutSurge, message })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::json::merged,
        rules::{
            extension::Failure,
            worker::provider::{BuiltIn, Pool},
        },
    };

    fn warnings(provider: &dyn Provider, patch: &Value) -> Vec<Warning> {
        let pool = json!({"name": "a", "maximum": 5, "maxSurge": 1, "maxUnavailable": 0, "nodeAgentSecretName": "a"});
        let worker = json!({"metadata": {"namespace": "ns"}, "spec": {"pools": [merged(pool, patch)]}});
        find(provider, &plan::read_worker(&worker).unwrap(), &Value::Null)
    }

    #[test]
    fn a_zone_that_can_have_machines_and_has_no_room_for_a_rollout_is_named() {
        for (patch, expected) in [
            (json!({}), Some("for ns-a-z2, ns-a-z3.")),
            (json!({"maxUnavailable": 2}), Some("for ns-a-z3.")),
            (json!({"maximum": 2, "maxUnavailable": "0%"}), Some("for ns-a-z2.")),
            (json!({"maxSurge": 3}), None),
            (json!({"maxSurge": "10%"}), None),
            (json!({"maximum": 1}), None),
        ] {
            let found = warnings(&BuiltIn, &merged(json!({"zones": ["a", "b", "c"]}), &patch)).pop();
            assert_eq!(found.is_some(), expected.is_some(), "{patch}");
            assert!(found.zip(expected).is_none_or(|(found, names)| found.message.contains(names)), "{patch}");
        }
    }

    #[test]
    fn what_neither_espalier_nor_the_provider_reads_is_named() {
        struct Cloud;
        impl Provider for Cloud {
            fn provider_spec(&self, pool: Pool<'_>, _: &str) -> Result<Value, Failure> {
                Ok(pool.spec.clone())
            }
        }
        let patch = json!({"volume": {"size": "20Gi"}, "novelty": true, "userDataSecretRef": {"optional": false}});
        let paths = |provider| warnings(provider, &patch).remove(0).message.split_once(": ").unwrap().1.to_owned();
        assert_eq!(paths(&BuiltIn), "spec.pools[a].novelty, spec.pools[a].volume.");
        assert_eq!(paths(&Cloud), "spec.pools[a].novelty.");
    }
}
