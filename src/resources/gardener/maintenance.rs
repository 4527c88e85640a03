//! The parts of a Shoot that only maintenance reads.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::OperationState;

/// When Espalier last maintained the Shoot. It is written together with the versions.
pub const MAINTAINED_ANNOTATION: &str = "espalier.dev/maintained-at";
/// Operations that wait for the next maintenance.
pub const DEFERRED_OPERATION_ANNOTATION: &str = "maintenance.gardener.cloud/operation";
pub const NEEDS_RETRY_ANNOTATION: &str = "maintenance.shoot.gardener.cloud/needs-retry-operation";
/// Steps that the gardenlet takes only when they are asked for, separated by commas.
pub const TASKS_ANNOTATION: &str = "shoot.gardener.cloud/tasks";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Maintenance {
    pub auto_update: Option<AutoUpdate>,
    pub time_window: TimeWindow,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoUpdate {
    kubernetes_version: bool,
    machine_image_version: Option<bool>,
}

impl Maintenance {
    pub fn updates_kubernetes(&self) -> bool {
        self.auto_update.is_none_or(|auto| auto.kubernetes_version)
    }

    pub fn updates_images(&self) -> bool {
        self.auto_update.and_then(|auto| auto.machine_image_version).unwrap_or(true)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TimeWindow {
    /// Such as `220000+0100`.
    pub begin: String,
    pub end: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LastMaintenance {
    pub triggered_time: Option<Timestamp>,
    #[schemars(with = "String")]
    pub state: OperationState,
}
