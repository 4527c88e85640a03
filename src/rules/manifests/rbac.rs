//! Roles, and who is bound to them.

use k8s_openapi::api::{
    core::v1::ServiceAccount,
    rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, RoleRef, Subject},
};
use serde_json::Value;

use crate::resources::{
    Key, Kind,
    full::{self, Resource, Typed},
    kubernetes::SYSTEM_NAMESPACE,
    rbac::GROUP,
};

/// The API group of Pods, Secrets and the like.
pub const CORE_GROUP: &str = "";
/// The verbs that change nothing.
pub const READ: &[&str] = &["get", "list", "watch"];
/// The built-in ClusterRole that may do everything.
pub const CLUSTER_ADMIN: &str = "cluster-admin";

/// Allows these verbs on all objects of these resources.
pub fn rule(groups: &[&str], resources: &[&str], verbs: &[&str]) -> PolicyRule {
    PolicyRule {
        api_groups: Some(strings(groups)),
        resources: Some(strings(resources)),
        verbs: strings(verbs),
        ..PolicyRule::default()
    }
}

/// Allows a program to elect its leader by the Leases of these names. A creation cannot be limited to a name.
pub fn leader_election(leases: &[&str]) -> [PolicyRule; 2] {
    let on_leases = |verbs| rule(&["coordination.k8s.io"], &["leases"], verbs);
    let renew = PolicyRule { resource_names: Some(strings(leases)), ..on_leases(&["get", "watch", "update"]) };
    [on_leases(&["create"]), renew]
}

/// How a binding names a Role or a ClusterRole.
pub fn role_ref(kind: &Kind, name: &str) -> RoleRef {
    let (group, _) = kind.group_and_version();
    RoleRef { api_group: group.to_owned(), kind: kind.name.to_string(), name: name.to_owned() }
}

/// How a binding names a ServiceAccount.
pub fn account(namespace: &str, name: &str) -> Subject {
    Subject {
        kind: ServiceAccount::KIND.name.into_owned(),
        namespace: Some(namespace.to_owned()),
        name: name.to_owned(),
        api_group: None,
    }
}

/// How a binding names a user.
pub fn user(name: &str) -> Subject {
    Subject { api_group: Some(GROUP.into()), kind: "User".into(), name: name.into(), namespace: None }
}

/// How a binding names a group of users.
pub fn group(name: &str) -> Subject {
    Subject { kind: "Group".into(), ..user(name) }
}

/// The manifests of a ClusterRole of this name, and of its binding to an account in `kube-system`.
pub fn cluster_rights(name: &str, system_account: &str, rules: Vec<PolicyRule>) -> [Value; 2] {
    let role = ClusterRole { rules: Some(rules), ..ClusterRole::named(&Key::cluster_scoped(name)) };
    [role.to_manifest(), cluster_binding(name, name, account(SYSTEM_NAMESPACE, system_account)).to_manifest()]
}

/// Gives `subject` a ClusterRole in the whole cluster.
pub fn cluster_binding(name: &str, role: &str, subject: Subject) -> ClusterRoleBinding {
    ClusterRoleBinding {
        metadata: full::metadata(&Key::cluster_scoped(name)),
        role_ref: role_ref(&ClusterRole::KIND, role),
        subjects: Some(vec![subject]),
    }
}

/// A list of words, as the full types hold it.
pub fn strings(words: &[&str]) -> Vec<String> {
    words.iter().copied().map(str::to_owned).collect()
}
