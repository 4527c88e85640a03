//! An outside cluster that is registered for monitoring. Gardener served the kind until v1.53.

use serde::{Deserialize, Serialize};

use super::{CORE, conditions::Condition};
use crate::resources::{Key, Kind, Reference, View, view};

/// The finalizer on a Plant and on its Secret.
pub const FINALIZER: &str = "core.gardener.cloud/plant";

view! {
    /// An outside cluster that is registered for monitoring.
    Plant { spec: PlantSpec, status: PlantStatus }
}

impl Plant {
    /// The Secret that holds the Plant's kubeconfig.
    pub fn secret(&self) -> Key {
        Key::new(&self.metadata.namespace, &self.spec.secret_ref.name)
    }
}

impl View for Plant {
    const KIND: Kind = Kind::namespaced(CORE, "Plant", "plants");
}

/// How a Plant's cluster is reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlantSpec {
    /// A Secret of the same namespace, with the key `kubeconfig`.
    pub secret_ref: Reference,
}

/// What the last probe of a Plant's cluster found.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlantStatus {
    pub conditions: Vec<Condition>,
    pub observed_generation: i64,
    pub cluster_info: Option<ClusterInfo>,
}

/// Where a Plant's cluster runs, and in which version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterInfo {
    pub cloud: CloudInfo,
    pub kubernetes: KubernetesInfo,
}

/// The cloud of a Plant's cluster, as its first node tells it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CloudInfo {
    pub r#type: String,
    pub region: String,
}

/// The version that a Plant's API server reports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KubernetesInfo {
    pub version: String,
}
