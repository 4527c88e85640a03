//! MCM's identity and rights, on the seed and in the Shoot.

use k8s_openapi::{
    ByteString,
    api::{
        core::v1::{LocalObjectReference, Secret, ServiceAccount},
        rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject},
    },
};

use super::names::{NAME, TOKEN_SECRET, labelled, named};
use crate::{
    error::Result,
    resources::{
        Key, Kind,
        full::{
            self, AnyObject, ObjectMeta, Resource,
            resource_manager::{ManagedResource, ManagedResourceSpec},
        },
        hash::sha256,
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::apply::{Component, Desired, LiveObjects, string_map},
};

const ALL_VERBS: &[&str] = &["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
const CORE_GROUP: &str = "";
const MANAGED_RESOURCE: &str = "shoot-core-machine-controller-manager";
/// The name of each role and binding in the Shoot.
const SHOOT_ROLE: &str = "gardener.cloud:target:machine-controller-manager";
/// An annotation that starts like this keeps the Secret that it names from being collected as garbage.
const REFERENCE_ANNOTATION_PREFIX: &str = "reference.resources.gardener.cloud/";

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
        subjects: Some(vec![account_in(live.namespace())]),
    };
    let manifests = shoot_manifests();
    // The Secret cannot change, so new content gets a new name.
    let secret_name = format!("managedresource-{MANAGED_RESOURCE}-{:.8}", sha256(&sha256(&manifests)));
    Ok(vec![
        Desired::new(&service_account()),
        Desired::new(&seed_role()),
        Desired::new(&role_binding),
        Desired::new(&token_secret()),
        Desired::new(&manifests_secret(&secret_name, manifests)),
        managed_resource(&secret_name, live)?,
    ])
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
    let own_leases = PolicyRule {
        resource_names: Some(strings(&["machine-controller", NAME])),
        ..rule(&["coordination.k8s.io"], &["leases"], &["get", "watch", "update"])
    };
    let rules = vec![
        rule(&["machine.sapcloud.io"], &machine_resources, ALL_VERBS),
        rule(&[CORE_GROUP], &["secrets"], ALL_VERBS),
        rule(&[CORE_GROUP, "events.k8s.io"], &["events"], &["get", "list", "create", "patch", "update"]),
        rule(&["coordination.k8s.io"], &["leases"], &["create"]),
        own_leases,
    ];
    Role { metadata: named(NAME), rules: Some(rules) }
}

/// Asks for a token. The token itself is another writer's field.
fn token_secret() -> Secret {
    let labels = string_map(&[
        ("resources.gardener.cloud/purpose", "token-requestor"),
        ("resources.gardener.cloud/class", "shoot"),
    ]);
    let annotations = string_map(&[
        ("serviceaccount.resources.gardener.cloud/name", NAME),
        ("serviceaccount.resources.gardener.cloud/namespace", SYSTEM_NAMESPACE),
    ]);
    Secret {
        metadata: ObjectMeta { annotations: Some(annotations), ..labelled(TOKEN_SECRET, labels) },
        type_: Some("Opaque".into()),
        ..Secret::default()
    }
}

fn manifests_secret(name: &str, manifests: String) -> Secret {
    Secret {
        metadata: labelled(name, string_map(&[("resources.gardener.cloud/garbage-collectable-reference", "true")])),
        type_: Some("Opaque".into()),
        immutable: Some(true),
        data: Some([("data.yaml".to_owned(), ByteString(manifests.into_bytes()))].into()),
        ..Secret::default()
    }
}

/// Has gardener-resource-manager apply the manifests in the Secret to the Shoot.
fn managed_resource(secret_name: &str, live: &LiveObjects) -> Result<Desired> {
    let reference = format!("{REFERENCE_ANNOTATION_PREFIX}secret-{:.8}", sha256(secret_name));
    let resource = ManagedResource {
        metadata: ObjectMeta {
            annotations: Some(string_map(&[(&reference, secret_name)])),
            ..labelled(MANAGED_RESOURCE, string_map(&[("origin", "gardener")]))
        },
        spec: ManagedResourceSpec {
            secret_refs: vec![LocalObjectReference { name: secret_name.to_owned() }],
            inject_labels: Some(string_map(&[("shoot.gardener.cloud/no-cleanup", "true")])),
            keep_objects: Some(false),
        },
    };
    let mut desired = Desired::new(&resource).optional();
    // A gardenlet's reference would keep its old Secret for ever.
    let current = live.get_of::<AnyObject>(&ManagedResource::KIND, MANAGED_RESOURCE)?.unwrap_or_default();
    for name in current.metadata.annotations.unwrap_or_default().keys() {
        if name.starts_with(REFERENCE_ANNOTATION_PREFIX) && *name != reference {
            desired = desired.without(&["metadata", "annotations", name]);
        }
    }
    Ok(desired)
}

/// MCM's rights in the Shoot, as a stream of documents. Its hash names a Secret, so its bytes must not change lightly.
fn shoot_manifests() -> String {
    let objects = [
        shoot_cluster_role().to_manifest(),
        shoot_cluster_role_binding().to_manifest(),
        shoot_role().to_manifest(),
        shoot_role_binding().to_manifest(),
    ];
    objects.map(|object| object.to_string()).join("\n---\n")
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
    ClusterRoleBinding {
        metadata: named(SHOOT_ROLE),
        role_ref: role_ref(&ClusterRole::KIND, SHOOT_ROLE),
        subjects: Some(vec![account_in(SYSTEM_NAMESPACE)]),
    }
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
        subjects: Some(vec![account_in(SYSTEM_NAMESPACE)]),
    }
}

fn rule(groups: &[&str], resources: &[&str], verbs: &[&str]) -> PolicyRule {
    PolicyRule {
        api_groups: Some(strings(groups)),
        resources: Some(strings(resources)),
        verbs: strings(verbs),
        ..PolicyRule::default()
    }
}

fn role_ref(kind: &Kind, name: &str) -> RoleRef {
    let (group, _) = kind.group_and_version();
    RoleRef { api_group: group.to_owned(), kind: kind.name.to_string(), name: name.to_owned() }
}

fn account_in(namespace: &str) -> Subject {
    Subject {
        kind: ServiceAccount::KIND.name.into_owned(),
        namespace: Some(namespace.to_owned()),
        name: NAME.into(),
        api_group: None,
    }
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().copied().map(str::to_owned).collect()
}
