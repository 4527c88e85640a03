//! A group of users and the namespace that holds their Shoots.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::CORE;
use crate::resources::{Kind, Object, rbac::Subject, view};

pub const NAME_LABEL: &str = "project.gardener.cloud/name";
/// These four are annotations of the namespace.
pub const UID_ANNOTATION: &str = "namespace.gardener.cloud/project";
pub const CREATED_ANNOTATION: &str = "namespace.gardener.cloud/created-by-project-controller";
pub const KEEP_ANNOTATION: &str = "namespace.gardener.cloud/keep-after-project-deletion";
pub const SKIP_STALE_CHECK_ANNOTATION: &str = "project.gardener.cloud/skip-stale-check";

view! {
    /// A group of users and the namespace that holds their Shoots.
    Project { spec: ProjectSpec, status: ProjectStatus }
}

impl Object for Project {
    const KIND: Kind = Kind::cluster_scoped(CORE, "Project", "projects");

    fn owned_namespace(&self) -> Option<&str> {
        Some(self.spec.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProjectSpec {
    pub namespace: String,
    pub owner: Option<Subject>,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Member {
    #[serde(flatten)]
    pub subject: Subject,
    pub role: String,
    /// Beyond `role`.
    pub roles: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectStatus {
    pub phase: String,
    pub observed_generation: i64,
    pub last_activity_timestamp: Option<Timestamp>,
    pub stale_since_timestamp: Option<Timestamp>,
    pub stale_auto_delete_timestamp: Option<Timestamp>,
}
