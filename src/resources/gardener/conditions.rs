//! Gardener's conditions: a list, with a fourth status.

use jiff::Timestamp;
use serde::Deserialize;

/// The condition by which a Seed says that it is served.
pub const GARDENLET_READY: &str = "GardenletReady";
/// The condition by which a Seed says that its own components run.
pub const SYSTEM_COMPONENTS_HEALTHY: &str = "SeedSystemComponentsHealthy";
/// The condition that sums up the BackupBuckets of a Seed or of a self-hosted Shoot.
pub const BACKUP_BUCKETS_READY: &str = "BackupBucketsReady";
/// The constraint by which a Shoot says whether it can move.
pub const READY_FOR_MIGRATION: &str = "ReadyForMigration";
/// The one condition that is bad when it is `True`: none of the Seed's Shoots is reconciled.
pub const EMERGENCY_STOP: &str = "EmergencyStopShootReconciliations";

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    serde::Serialize,
    strum::Display,
    strum::IntoStaticStr,
)]
/// The status of a condition, from best to worst. One that is not understood counts as `False`.
pub enum Status {
    True,
    Progressing,
    Unknown,
    #[default]
    #[serde(other)]
    False,
}

/// One thing that is or is not so about an object, with the reason.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: Status,
    pub reason: String,
    pub message: String,
    /// Gardener's error codes.
    pub codes: Box<[String]>,
    pub last_transition_time: Option<Timestamp>,
}

/// The condition of this type.
pub fn find<'a>(conditions: &'a [Condition], r#type: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.r#type == r#type)
}

/// Whether the condition of this type exists, and holds.
pub fn is_true(conditions: &[Condition], r#type: &str) -> bool {
    find(conditions, r#type).is_some_and(|condition| condition.status == Status::True)
}

/// A condition or constraint without its text, since there are several for each Shoot of the fleet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ShootCondition {
    pub r#type: ShootConditionType,
    pub status: Status,
}

impl From<&Condition> for ShootCondition {
    fn from(condition: &Condition) -> Self {
        Self { r#type: condition.r#type.parse().unwrap_or_default(), status: condition.status }
    }
}

/// The conditions and constraints of a Shoot that rules read from its view.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
pub enum ShootConditionType {
    APIServerAvailable,
    ControlPlaneHealthy,
    ObservabilityComponentsHealthy,
    EveryNodeReady,
    SystemComponentsHealthy,
    HibernationPossible,
    MaintenancePreconditionsSatisfied,
    ReadyForMigration,
    #[default]
    #[serde(other)]
    Other,
}
