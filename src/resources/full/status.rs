//! The parts of a status that Gardener's own kinds and its extension kinds share.

use serde::{Deserialize, Serialize};

use super::{ObjectMeta, Time, gardener::maintenance::LastMaintenance, typed};
use crate::resources::gardener::{self, OperationState, OperationType, conditions::Status};

/// One condition or constraint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: Option<Status>,
    pub reason: Option<String>,
    pub message: Option<String>,
    /// Gardener's error codes, such as `ERR_INFRA_QUOTA_EXCEEDED`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<String>,
    /// When `status` last changed.
    pub last_transition_time: Option<Time>,
    /// When the reason, the message or the codes last changed.
    pub last_update_time: Option<Time>,
}

/// The operation that is under way, or that ended last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LastOperation {
    pub r#type: OperationType,
    pub state: OperationState,
    /// In percent.
    pub progress: i32,
    pub description: String,
    pub last_update_time: Option<Time>,
}

/// Why an operation, or one of its steps, has failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LastError {
    pub description: String,
    /// The step that failed.
    #[serde(rename = "taskID")]
    pub task_id: Option<String>,
    /// Gardener's error codes, such as `ERR_INFRA_QUOTA_EXCEEDED`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<String>,
    pub last_update_time: Option<Time>,
}

/// The program that last acted on a Shoot or Seed, as in `status.gardener`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub id: String,
    pub name: String,
    pub version: String,
}

impl Agent {
    /// How this release of Espalier names itself.
    pub fn espalier() -> Self {
        Self { id: "espalier".into(), name: "espalier".into(), version: gardener::Agent::ESPALIER.into() }
    }
}

/// A Shoot, a Seed or an extension resource, for work that concerns only how it is doing.
///
/// A mistake in the rest of the object does not keep this from being read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StatusOnly {
    pub metadata: ObjectMeta,
    pub status: CommonStatus,
}

typed!(StatusOnly);

/// The fields of a status that say how its object is doing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CommonStatus {
    pub last_operation: Option<LastOperation>,
    /// An extension resource has one error, and a Shoot has a list.
    pub last_error: Option<LastError>,
    pub last_errors: Vec<LastError>,
    pub conditions: Vec<Condition>,
    pub constraints: Vec<Condition>,
    /// Only a Shoot has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_maintenance: Option<LastMaintenance>,
}
