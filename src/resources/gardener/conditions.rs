//! Gardener's conditions: a list, with a fourth status.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize)]
pub enum Status {
    True,
    Progressing,
    Unknown,
    #[default]
    #[serde(other)]
    False,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    #[schemars(with = "String")]
    pub status: Status,
    pub reason: String,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

pub fn find<'a>(conditions: &'a [Condition], r#type: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.r#type == r#type)
}

/// A condition or constraint without its text, since there are several for each Shoot of the fleet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ShootCondition {
    #[schemars(with = "String")]
    pub r#type: ShootConditionType,
    #[schemars(with = "String")]
    pub status: Status,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum ShootConditionType {
    APIServerAvailable,
    ControlPlaneHealthy,
    ObservabilityComponentsHealthy,
    EveryNodeReady,
    SystemComponentsHealthy,
    HibernationPossible,
    MaintenancePreconditionsSatisfied,
    #[default]
    #[serde(other)]
    Other,
}
