//! MCM's identity and rights, on the seed and in the Shoot.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Manifest, NAME, REFERENCE_ANNOTATION_PREFIX};
use crate::resources::{
    Kind, Object,
    hash::sha256,
    kubernetes::{SERVICE_ACCOUNT, SYSTEM_NAMESPACE, Secret},
    rbac::{ClusterRole, ClusterRoleBinding, GROUP, RoleBinding},
};

const ROLE: Kind = Kind::namespaced("rbac.authorization.k8s.io/v1", "Role", "roles");
pub const MANAGED_RESOURCE: Kind =
    Kind::namespaced("resources.gardener.cloud/v1alpha1", "ManagedResource", "managedresources");

/// gardener-resource-manager or controller `shoot` fills in its token.
pub const TOKEN_SECRET: &str = "shoot-access-machine-controller-manager";
const ALL_VERBS: &str = "create delete deletecollection get list patch update watch";

pub fn manifests(namespace: &str) -> Vec<Manifest> {
    let machine_kinds =
        ["machineclasses", "machinedeployments", "machines", "machinesets"].map(|it| format!("{it} {it}/status"));
    let mut own_leases = rule("coordination.k8s.io", "leases", "get watch update");
    json_patch::merge(&mut own_leases, &json!({"resourceNames": ["machine-controller", NAME]}));
    let rules = [
        rule("machine.sapcloud.io", &machine_kinds.join(" "), ALL_VERBS),
        rule("", "secrets", ALL_VERBS),
        rule(" events.k8s.io", "events", "get list create patch update"),
        rule("coordination.k8s.io", "leases", "create"),
        own_leases,
    ];
    let token = json!({"type": "Opaque", "metadata": {
        "labels": {"resources.gardener.cloud/purpose": "token-requestor", "resources.gardener.cloud/class": "shoot"},
        "annotations": {
            "serviceaccount.resources.gardener.cloud/name": NAME,
            "serviceaccount.resources.gardener.cloud/namespace": SYSTEM_NAMESPACE,
        },
    }});
    let mut manifests = vec![
        Manifest::new(SERVICE_ACCOUNT, NAME, json!({"automountServiceAccountToken": false})),
        Manifest::new(ROLE, NAME, json!({"rules": rules})),
        Manifest::new(RoleBinding::KIND, NAME, binding(&ROLE, NAME, namespace)),
        Manifest::new(Secret::KIND, TOKEN_SECRET, token),
    ];
    manifests.extend(managed_resource());
    manifests
}

/// Has gardener-resource-manager apply [`shoot_objects`] to the Shoot.
fn managed_resource() -> [Manifest; 2] {
    let name = format!("shoot-core-{NAME}");
    let documents: Vec<String> = shoot_objects().iter().map(|(_, object)| object.to_string()).collect();
    let content = documents.join("\n---\n");
    // The Secret cannot change, so new content gets a new name.
    let secret_name = format!("managedresource-{name}-{:.8}", sha256(&sha256(&content)));
    let secret = json!({
        "metadata": {"labels": {"resources.gardener.cloud/garbage-collectable-reference": "true"}},
        "type": "Opaque",
        "immutable": true,
        "data": {"data.yaml": BASE64_STANDARD.encode(content)},
    });
    let reference = format!("{REFERENCE_ANNOTATION_PREFIX}secret-{:.8}", sha256(&secret_name));
    let resource = json!({
        "metadata": {"labels": {"origin": "gardener"}, "annotations": {reference: secret_name}},
        "spec": {"injectLabels": {"shoot.gardener.cloud/no-cleanup": "true"}, "keepObjects": false, "secretRefs": [{"name": secret_name}]},
    });
    [Manifest::new(Secret::KIND, secret_name, secret), Manifest::new(MANAGED_RESOURCE, name, resource)]
}

/// MCM's rights in the Shoot.
pub fn shoot_objects() -> [(Kind, Value); 4] {
    let name = format!("gardener.cloud:target:{NAME}");
    let core = "nodes nodes/status endpoints replicationcontrollers pods persistentvolumes persistentvolumeclaims";
    let cluster_rules = [
        rule("", core, ALL_VERBS),
        rule("", "pods/eviction", "create"),
        rule("apps", "replicasets statefulsets daemonsets deployments", ALL_VERBS),
        rule("batch", "jobs cronjobs", ALL_VERBS),
        rule("policy", "poddisruptionbudgets", "list watch"),
        rule("storage.k8s.io", "volumeattachments", "delete get list watch"),
    ];
    [
        (ClusterRole::KIND, json!({"rules": cluster_rules})),
        (ClusterRoleBinding::KIND, binding(&ClusterRole::KIND, &name, SYSTEM_NAMESPACE)),
        // For the bootstrap tokens of new nodes.
        (ROLE, json!({"rules": [rule("", "secrets", "create delete get list")]})),
        (RoleBinding::KIND, binding(&ROLE, &name, SYSTEM_NAMESPACE)),
    ]
    .map(|(kind, mut object)| {
        let metadata = json!({"name": name, "namespace": kind.namespaced.then_some(SYSTEM_NAMESPACE)});
        json_patch::merge(
            &mut object,
            &json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}),
        );
        (kind, object)
    })
}

/// Each argument is a list, separated by spaces. The core group is the empty word.
fn rule(groups: &str, resources: &str, verbs: &str) -> Value {
    let [groups, resources, verbs] = [groups, resources, verbs].map(|list| list.split(' ').collect::<Value>());
    json!({"apiGroups": groups, "resources": resources, "verbs": verbs})
}

fn binding(kind: &Kind, role: &str, account_namespace: &str) -> Value {
    json!({
        "roleRef": {"apiGroup": GROUP, "kind": kind.name, "name": role},
        "subjects": [{"kind": SERVICE_ACCOUNT.name, "namespace": account_namespace, "name": NAME}],
    })
}
