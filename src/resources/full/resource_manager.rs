//! The kind by which gardener-resource-manager is asked to keep objects in a cluster.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{LocalObjectReference, ObjectReference};
use serde::{Deserialize, Serialize};

use super::{ObjectMeta, resources, status::Condition};
use crate::resources::gardener::conditions::Status;

/// Holds a ManagedResource until a Shoot's gardener-resource-manager has deleted its objects there.
pub const FINALIZER: &str = "resources.gardener.cloud/gardener-resource-manager";
/// The condition that says whether the objects are in their cluster.
pub const APPLIED: &str = "ResourcesApplied";
/// The condition that says whether the objects do their work, as a Deployment does when it is available.
pub const HEALTHY: &str = "ResourcesHealthy";
/// The labels of a Secret that asks for a token of a ServiceAccount in the Shoot.
pub const TOKEN_REQUEST_LABELS: [(&str, &str); 2] =
    [("resources.gardener.cloud/purpose", "token-requestor"), ("resources.gardener.cloud/class", "shoot")];
/// On such a Secret: the account's name.
pub const ACCOUNT_NAME_ANNOTATION: &str = "serviceaccount.resources.gardener.cloud/name";
/// On such a Secret: the account's namespace.
pub const ACCOUNT_NAMESPACE_ANNOTATION: &str = "serviceaccount.resources.gardener.cloud/namespace";
/// On such a Secret: when its token is due to be renewed.
pub const RENEW_ANNOTATION: &str = "serviceaccount.resources.gardener.cloud/token-renew-timestamp";
/// On a ManagedResource: `true` has its objects left as they are, until it is deleted.
pub const IGNORE_ANNOTATION: &str = "resources.gardener.cloud/ignore";

resources! {
    ManagedResource: namespaced("resources.gardener.cloud/v1alpha1", "managedresources");
}

/// A set of objects that gardener-resource-manager applies, and keeps as they are described.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ManagedResource {
    pub metadata: ObjectMeta,
    pub spec: ManagedResourceSpec,
    pub status: Option<ManagedResourceStatus>,
}

impl ManagedResource {
    /// Whether its objects are for the Shoot. Those of a class are for the seed.
    pub fn is_for_shoot(&self) -> bool {
        self.spec.class.as_deref().is_none_or(str::is_empty)
    }

    /// Whether the objects of its latest spec are in their cluster.
    pub fn is_applied(&self) -> bool {
        let Some(status) = &self.status else { return false };
        let holds = |condition: &Condition| condition.r#type == APPLIED && condition.status == Some(Status::True);
        status.observed_generation == self.metadata.generation && status.conditions.iter().any(holds)
    }
}

/// Whether the objects are applied and healthy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagedResourceStatus {
    pub observed_generation: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The objects that it has applied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ObjectReference>,
}

/// Where the objects are described, and how they are treated.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagedResourceSpec {
    /// Which gardener-resource-manager answers for it.
    pub class: Option<String>,
    /// Each value of these Secrets is a stream of YAML documents.
    pub secret_refs: Vec<LocalObjectReference>,
    /// These labels are added to every object and Pod template.
    pub inject_labels: Option<BTreeMap<String, String>>,
    /// Whether the objects outlive the ManagedResource.
    pub keep_objects: Option<bool>,
}
