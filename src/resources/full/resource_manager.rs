//! The kind by which gardener-resource-manager is asked to keep objects in a cluster.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::LocalObjectReference;
use serde::{Deserialize, Serialize};

use super::{ObjectMeta, resources};

resources! {
    ManagedResource: namespaced("resources.gardener.cloud/v1alpha1", "managedresources");
}

/// A set of objects that gardener-resource-manager applies, and keeps as they are described.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ManagedResource {
    pub metadata: ObjectMeta,
    pub spec: ManagedResourceSpec,
}

/// Where the objects are described, and how they are treated.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagedResourceSpec {
    /// Each value of these Secrets is a stream of YAML documents.
    pub secret_refs: Vec<LocalObjectReference>,
    /// These labels are added to every object and Pod template.
    pub inject_labels: Option<BTreeMap<String, String>>,
    /// Whether the objects outlive the ManagedResource.
    pub keep_objects: Option<bool>,
}
