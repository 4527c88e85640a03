//! What a Shoot allows its maintenance to do, and what that did last.

use serde::{Deserialize, Serialize};

use crate::resources::{full::Time, gardener::OperationState};

/// A Shoot's `spec.maintenance`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Maintenance {
    pub time_window: Option<TimeWindow>,
    pub auto_update: Option<AutoUpdate>,
    pub auto_rotation: AutoRotation,
    /// Whether a change to the spec waits for the time window.
    pub confine_spec_update_rollout: Option<bool>,
}

/// The daily window, with times such as `220000+0100`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TimeWindow {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub begin: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub end: String,
}

/// Which versions are updated before they expire.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoUpdate {
    pub kubernetes_version: Option<bool>,
    pub machine_image_version: Option<bool>,
}

/// Which credentials are rotated without a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoRotation {
    pub credentials: RotationPeriods,
}

/// How often each kind of credentials is rotated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RotationPeriods {
    pub ssh_keypair: RotationPeriod,
    pub observability: RotationPeriod,
    pub etcd_encryption_key: RotationPeriod,
}

/// How often one kind of credentials is rotated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RotationPeriod {
    /// A duration such as `168h`. Zero or none means never.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rotation_period: String,
}

/// The report of the last maintenance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LastMaintenance {
    pub description: String,
    pub triggered_time: Option<Time>,
    pub state: OperationState,
    pub failure_reason: Option<String>,
}
