//! What the autoscaler needs inside its Shoot.

use std::collections::BTreeMap;

use k8s_openapi::api::{
    core::v1::ConfigMap,
    rbac::v1::{PolicyRule, Role, RoleBinding},
};
use serde_json::Value;

use super::command_line::has_priorities;
use crate::{
    resources::{
        Key,
        full::{self, Resource, Typed, extensions::MachineDeploymentBounds},
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::{
        apply::string_map,
        manifests::rbac::{CORE_GROUP, READ, account, cluster_rights, leader_election, role_ref, rule},
        shoot::components::names::AUTOSCALER as NAME,
    },
};

/// Its rights in the Shoot, and which pools it should prefer.
pub fn manifests(groups: &[MachineDeploymentBounds]) -> Vec<Value> {
    let name = "gardener.cloud:target:cluster-autoscaler";
    let metadata = full::metadata(&Key::new(SYSTEM_NAMESPACE, name));
    let mut rules = vec![rule(&[CORE_GROUP], &["configmaps"], &["get", "list", "watch", "create", "update"])];
    rules.extend(leader_election(&[NAME]));
    let role = Role { metadata: metadata.clone(), rules: Some(rules) };
    let subjects = Some(vec![account(SYSTEM_NAMESPACE, NAME)]);
    let binding = RoleBinding { metadata, role_ref: role_ref(&Role::KIND, name), subjects };

    let mut manifests = vec![role.to_manifest(), binding.to_manifest()];
    manifests.extend(cluster_rights(name, NAME, rights_in_shoot()));
    manifests.extend(has_priorities(groups).then(|| priorities(groups).to_manifest()));
    manifests
}

/// It reads all that the scheduler reads, and empties a node before it removes it.
fn rights_in_shoot() -> Vec<PolicyRule> {
    let core = [
        "namespaces",
        "nodes",
        "persistentvolumeclaims",
        "persistentvolumes",
        "pods",
        "replicationcontrollers",
        "services",
    ];
    let storage = ["csidrivers", "csinodes", "csistoragecapacities", "storageclasses", "volumeattachments"];
    vec![
        rule(&[CORE_GROUP], &core, READ),
        rule(&["apps"], &["daemonsets", "replicasets", "statefulsets"], READ),
        rule(&["batch"], &["cronjobs", "jobs"], READ),
        rule(&["policy"], &["poddisruptionbudgets"], READ),
        rule(&["resource.k8s.io"], &["deviceclasses", "resourceclaims", "resourceslices"], READ),
        rule(&["storage.k8s.io"], &storage, READ),
        rule(&[CORE_GROUP], &["events"], &["create", "patch"]),
        rule(&[CORE_GROUP], &["nodes", "pods/status"], &["update"]),
        rule(&[CORE_GROUP], &["pods/eviction"], &["create"]),
    ]
}

fn priorities(groups: &[MachineDeploymentBounds]) -> ConfigMap {
    let mut by_priority = BTreeMap::<i32, Vec<String>>::new();
    for group in groups {
        by_priority.entry(group.priority.unwrap_or_default()).or_default().push(format!("^{}$", group.name));
    }
    // The keys must be numbers, which JSON would quote.
    let lines: Vec<String> =
        by_priority.iter().map(|(rank, names)| format!("{rank}: {}\n", full::to_json(names))).collect();
    ConfigMap {
        data: Some(string_map(&[("priorities", &lines.concat())])),
        ..ConfigMap::named(&Key::new(SYSTEM_NAMESPACE, "cluster-autoscaler-priority-expander"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_priority_names_its_machine_deployments_as_the_autoscaler_does() {
        let groups = [MachineDeploymentBounds { name: "z1".into(), minimum: 1, maximum: 3, priority: Some(7) }];
        assert_eq!(priorities(&groups).data.unwrap()["priorities"], "7: [\"^z1$\"]\n");
    }
}
