//! Kubernetes' roles and their bindings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Key, Kind, Object, Reference, gardener::project::NAME_LABEL, selector::Selector, view};

pub const GROUP: &str = "rbac.authorization.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Subject {
    pub kind: String,
    pub name: String,
    /// Of a ServiceAccount only.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
}

view! {
    ClusterRole { rules: Box<[Rule]>, aggregation_rule: Option<Aggregation> }
}

impl Object for ClusterRole {
    const KIND: Kind = Kind::cluster_scoped(RBAC, "ClusterRole", "clusterroles");

    fn references(&self) -> Vec<Key> {
        self.metadata.labels.get(NAME_LABEL).map(Key::cluster_scoped).into_iter().collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    api_groups: Box<[Box<str>]>,
    resources: Box<[Box<str>]>,
    resource_names: Box<[Box<str>]>,
    verbs: Box<[Box<str>]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Aggregation {
    cluster_role_selectors: Vec<Selector>,
}

view! {
    ClusterRoleBinding { role_ref: Reference, subjects: Box<[Subject]> }
}

impl Object for ClusterRoleBinding {
    const KIND: Kind = Kind::cluster_scoped(RBAC, "ClusterRoleBinding", "clusterrolebindings");
}

view! {
    RoleBinding { role_ref: Reference, subjects: Box<[Subject]> }
}

impl Object for RoleBinding {
    const KIND: Kind = Kind::namespaced(RBAC, "RoleBinding", "rolebindings");
}
