//! The parts of a Shoot that only maintenance reads.

use jiff::Timestamp;
use serde::Deserialize;

use super::OperationState;
use crate::resources::lenient;

/// Steps that the gardenlet takes only when they are asked for, separated by commas.
pub const TASKS_ANNOTATION: &str = "shoot.gardener.cloud/tasks";

/// A step that can be asked for in [`TASKS_ANNOTATION`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Task {
    #[strum(serialize = "deployInfrastructure")]
    DeployInfrastructure,
    #[strum(serialize = "deployDNSRecordInternal")]
    DeployInternalDnsRecord,
    #[strum(serialize = "deployDNSRecordExternal")]
    DeployExternalDnsRecord,
    #[strum(serialize = "deployDNSRecordIngress")]
    DeployIngressDnsRecord,
    #[strum(serialize = "restartControlPlanePods")]
    RestartControlPlanePods,
    #[strum(serialize = "restartCoreAddons")]
    RestartCoreAddons,
}

impl Task {
    /// The tasks that have an extension check the cloud's resources. Every maintenance asks for them.
    pub const DEPLOYMENTS: [Self; 4] = [
        Self::DeployInfrastructure,
        Self::DeployInternalDnsRecord,
        Self::DeployExternalDnsRecord,
        Self::DeployIngressDnsRecord,
    ];

    /// The task as the annotation spells it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// When the Shoot is maintained, and what that may update.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Maintenance {
    pub auto_update: Option<AutoUpdate>,
    pub time_window: TimeWindow,
    /// Whether a change to the spec waits for the time window.
    #[serde(deserialize_with = "lenient::or_default")]
    pub confine_spec_update_rollout: bool,
    #[serde(deserialize_with = "lenient::or_default")]
    pub auto_rotation: Option<Box<AutoRotation>>,
}

/// Which credentials maintenance rotates.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct AutoRotation {
    pub credentials: RotationPeriods,
}

/// How old each kind of credentials may get.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RotationPeriods {
    pub etcd_encryption_key: RotationPeriod,
    pub ssh_keypair: RotationPeriod,
    pub observability: RotationPeriod,
}

/// How old one kind of credentials may get.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RotationPeriod {
    /// In Go's syntax. Without one, or with zero, they are not rotated.
    pub rotation_period: Box<str>,
}

/// Which versions are updated before they expire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoUpdate {
    kubernetes_version: bool,
    machine_image_version: Option<bool>,
}

impl Maintenance {
    /// Whether Kubernetes is updated before its version expires.
    pub fn updates_kubernetes(&self) -> bool {
        self.auto_update.is_none_or(|auto| auto.kubernetes_version)
    }

    /// Whether machine images are updated before their versions expire.
    pub fn updates_images(&self) -> bool {
        self.auto_update.and_then(|auto| auto.machine_image_version).unwrap_or(true)
    }
}

/// The time of day in which maintenance runs.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct TimeWindow {
    /// Such as `220000+0100`.
    pub begin: String,
    pub end: String,
}

/// When the Shoot was last maintained, and how that ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LastMaintenance {
    pub triggered_time: Option<Timestamp>,
    pub state: OperationState,
}
