//! Kubernetes' roles and their bindings.

use serde::{Deserialize, Serialize};

use super::{Key, Kind, Reference, View, selector::Selector, view};

/// The API group of roles, and of users and groups as subjects.
pub const GROUP: &str = "rbac.authorization.k8s.io";
/// The label that names the Project of a role, a binding or a namespace.
pub const PROJECT_LABEL: &str = "project.gardener.cloud/name";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// A user, group or ServiceAccount that can be given a role.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subject {
    pub kind: String,
    pub name: String,
    /// Only a ServiceAccount has one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
}

view! {
    /// A set of rights. Its cache is indexed by the Project that its label names.
    ClusterRole { rules: Box<[Rule]>, aggregation_rule: Option<Aggregation> }
}

impl View for ClusterRole {
    const KIND: Kind = Kind::cluster_scoped(RBAC, "ClusterRole", "clusterroles");

    fn references(&self) -> Vec<Key> {
        self.metadata.labels.get(PROJECT_LABEL).map(Key::cluster_scoped).into_iter().collect()
    }
}

/// Some verbs on some resources.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    api_groups: Box<[Box<str>]>,
    resources: Box<[Box<str>]>,
    resource_names: Box<[Box<str>]>,
    verbs: Box<[Box<str>]>,
}

impl Rule {
    /// The objects to which the rule is limited. A rule without names holds for all.
    pub fn resource_names(&self) -> impl Iterator<Item = &str> {
        self.resource_names.iter().map(AsRef::as_ref)
    }
}

/// Selects the roles whose rules Kubernetes gathers into this one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Aggregation {
    cluster_role_selectors: Vec<Selector>,
}

view! {
    /// Gives subjects a role in the whole cluster.
    ClusterRoleBinding { role_ref: Reference, subjects: Box<[Subject]> }
}

impl View for ClusterRoleBinding {
    const KIND: Kind = Kind::cluster_scoped(RBAC, "ClusterRoleBinding", "clusterrolebindings");
}

view! {
    /// Gives subjects a role in one namespace.
    RoleBinding { role_ref: Reference, subjects: Box<[Subject]> }
}

impl View for RoleBinding {
    const KIND: Kind = Kind::namespaced(RBAC, "RoleBinding", "rolebindings");
}
