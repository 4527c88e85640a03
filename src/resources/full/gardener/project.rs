//! A group of users and the namespace that holds their Shoots.

use serde::{Deserialize, Serialize};

use crate::resources::{
    full::{ObjectMeta, Time, resources},
    gardener::project::Phase,
};

resources! {
    Project: cluster_scoped("core.gardener.cloud/v1beta1", "projects");
}

/// A group of users and the namespace that holds their Shoots.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Project {
    pub metadata: ObjectMeta,
    pub spec: ProjectSpec,
    pub status: Option<ProjectStatus>,
}

/// The part of a Project's spec that Espalier writes. Its members are only read, from the view.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectSpec {
    pub namespace: Option<String>,
}

/// How far a Project is set up, and whether it is still in use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectStatus {
    pub phase: Option<Phase>,
    pub observed_generation: Option<i64>,
    pub last_activity_timestamp: Option<Time>,
    pub stale_since_timestamp: Option<Time>,
    pub stale_auto_delete_timestamp: Option<Time>,
}
