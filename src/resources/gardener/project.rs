//! A group of users and the namespace that holds their Shoots.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::CORE;
pub use crate::resources::rbac::PROJECT_LABEL as NAME_LABEL;
use crate::resources::{Kind, View, rbac::Subject, view};

view! {
    /// A group of users and the namespace that holds their Shoots.
    Project { spec: ProjectSpec, status: ProjectStatus }
}

impl Project {
    /// The name of its owner, or `""`.
    pub fn owner(&self) -> &str {
        self.spec.owner.as_ref().map_or("", |owner| &owner.name)
    }
}

impl View for Project {
    const KIND: Kind = Kind::cluster_scoped(CORE, "Project", "projects");

    fn owned_namespace(&self) -> Option<&str> {
        Some(self.spec.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }
}

/// A Project's namespace and who may use it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ProjectSpec {
    pub namespace: String,
    pub owner: Option<Subject>,
    pub members: Vec<Member>,
}

/// A user, group or ServiceAccount with its roles in a Project.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Member {
    #[serde(flatten)]
    pub subject: Subject,
    pub role: String,
    /// Further roles, beside `role`.
    pub roles: Vec<String>,
}

/// How far a Project is set up, and whether it is still in use.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectStatus {
    pub phase: Phase,
    pub observed_generation: i64,
    pub last_activity_timestamp: Option<Timestamp>,
    pub stale_since_timestamp: Option<Timestamp>,
    pub stale_auto_delete_timestamp: Option<Timestamp>,
}

/// How far a Project is set up or wound up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Phase {
    Pending,
    Ready,
    Failed,
    Terminating,
    /// No controller has seen the Project yet.
    #[default]
    #[serde(rename = "")]
    #[strum(serialize = "")]
    New,
    /// A phase that a newer Gardener has written.
    #[serde(other)]
    Unknown,
}
