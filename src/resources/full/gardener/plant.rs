//! A cluster that someone else runs, and that is registered for monitoring.

use serde::{Deserialize, Serialize};

use crate::resources::{
    full::{ObjectMeta, resources, status::Condition},
    gardener::plant::{ClusterInfo, PlantSpec},
};

resources! {
    Plant: namespaced("core.gardener.cloud/v1beta1", "plants");
}

/// A cluster that someone else runs, and that is registered for monitoring.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Plant {
    pub metadata: ObjectMeta,
    pub spec: PlantSpec,
    pub status: PlantStatus,
}

/// What the last probe of a Plant's cluster found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlantStatus {
    pub conditions: Vec<Condition>,
    pub observed_generation: Option<i64>,
    pub cluster_info: Option<ClusterInfo>,
}
