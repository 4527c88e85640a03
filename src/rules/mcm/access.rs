//! MCM's identity and rights, on the seed and in the Shoot.

use k8s_openapi::api::{
    core::v1::ServiceAccount,
    rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding},
};

use super::names::NAME;
use crate::{
    error::Result,
    resources::{
        Key,
        full::{self, Resource},
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::{
        apply::{Component, Desired, LiveObjects},
        manifests::{
            managed,
            operator::named,
            rbac::{CORE_GROUP, account, cluster_binding, leader_election, role_ref, rule},
            shoot_access,
        },
    },
};

const ALL_VERBS: &[&str] = &["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
const MANAGED_RESOURCE: &str = "shoot-core-machine-controller-manager";
/// The name of each role and binding in the Shoot.
const SHOOT_ROLE: &str = "gardener.cloud:target:machine-controller-manager";

/// MCM's ServiceAccount and rights in the Shoot's `kube-system`, for a Shoot without a gardener-resource-manager.
#[derive(Clone, Copy, Debug)]
pub struct ShootRights;

impl Component for ShootRights {
    fn name(&self) -> &'static str {
        NAME
    }

    fn desired(&self, _: &LiveObjects) -> Result<Vec<Desired>> {
        Ok(vec![
            Desired::new(&shoot_cluster_role()),
            Desired::new(&shoot_cluster_role_binding()),
            Desired::new(&shoot_role()),
            Desired::new(&shoot_role_binding()),
            Desired::new(&service_account()),
        ])
    }
}

/// The objects on the seed that give MCM its rights there, and that ask for its token and its rights in the Shoot.
pub(super) fn seed_objects(live: &LiveObjects) -> Result<Vec<Desired>> {
    let role_binding = RoleBinding {
        metadata: named(NAME),
        role_ref: role_ref(&Role::KIND, NAME),
        subjects: Some(vec![account(live.namespace(), NAME)]),
    };
    let mut objects = vec![
        Desired::new(&service_account()),
        Desired::new(&seed_role()),
        Desired::new(&role_binding),
        Desired::new(&shoot_access::token_request(NAME)),
    ];
    let rights_in_shoot = [
        shoot_cluster_role().to_manifest(),
        shoot_cluster_role_binding().to_manifest(),
        shoot_role().to_manifest(),
        shoot_role_binding().to_manifest(),
    ];
    objects.extend(managed::in_shoot(MANAGED_RESOURCE, &rights_in_shoot, live)?);
    Ok(objects)
}

fn service_account() -> ServiceAccount {
    ServiceAccount { metadata: named(NAME), automount_service_account_token: Some(false), ..ServiceAccount::default() }
}

fn seed_role() -> Role {
    let machine_resources = [
        "machineclasses",
        "machineclasses/status",
        "machinedeployments",
        "machinedeployments/status",
        "machines",
        "machines/status",
        "machinesets",
        "machinesets/status",
    ];
    let mut rules = vec![
        rule(&["machine.sapcloud.io"], &machine_resources, ALL_VERBS),
        rule(&[CORE_GROUP], &["secrets"], ALL_VERBS),
        rule(&[CORE_GROUP, "events.k8s.io"], &["events"], &["get", "list", "create", "patch", "update"]),
    ];
    rules.extend(leader_election(&["machine-controller", NAME]));
    Role { metadata: named(NAME), rules: Some(rules) }
}

fn shoot_cluster_role() -> ClusterRole {
    let core_resources = [
        "nodes",
        "nodes/status",
        "endpoints",
        "replicationcontrollers",
        "pods",
        "persistentvolumes",
        "persistentvolumeclaims",
    ];
    let rules = vec![
        rule(&[CORE_GROUP], &core_resources, ALL_VERBS),
        rule(&[CORE_GROUP], &["pods/eviction"], &["create"]),
        rule(&["apps"], &["replicasets", "statefulsets", "daemonsets", "deployments"], ALL_VERBS),
        rule(&["batch"], &["jobs", "cronjobs"], ALL_VERBS),
        rule(&["policy"], &["poddisruptionbudgets"], &["list", "watch"]),
        rule(&["storage.k8s.io"], &["volumeattachments"], &["delete", "get", "list", "watch"]),
    ];
    ClusterRole { metadata: named(SHOOT_ROLE), rules: Some(rules), aggregation_rule: None }
}

fn shoot_cluster_role_binding() -> ClusterRoleBinding {
    cluster_binding(SHOOT_ROLE, SHOOT_ROLE, account(SYSTEM_NAMESPACE, NAME))
}

/// Lets MCM make the bootstrap tokens of new nodes.
fn shoot_role() -> Role {
    Role {
        metadata: full::metadata(&Key::new(SYSTEM_NAMESPACE, SHOOT_ROLE)),
        rules: Some(vec![rule(&[CORE_GROUP], &["secrets"], &["create", "delete", "get", "list"])]),
    }
}

fn shoot_role_binding() -> RoleBinding {
    RoleBinding {
        metadata: full::metadata(&Key::new(SYSTEM_NAMESPACE, SHOOT_ROLE)),
        role_ref: role_ref(&Role::KIND, SHOOT_ROLE),
        subjects: Some(vec![account(SYSTEM_NAMESPACE, NAME)]),
    }
}
