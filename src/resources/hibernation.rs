//! A Shoot as its hibernation schedules see it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Kind, Object,
    gardener::{Agent, LastOperation, Shoot},
    view,
};

view! {
    ScheduledShoot { spec: Spec, status: Status }
}

impl Object for ScheduledShoot {
    const KIND: Kind = Shoot::KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Spec {
    pub hibernation: Hibernation,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hibernation {
    pub schedules: Vec<Schedule>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Schedule {
    /// When to hibernate, in cron's syntax.
    pub start: Option<String>,
    /// When to wake up.
    pub end: Option<String>,
    /// An IANA time zone; UTC if empty.
    pub location: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub last_operation: LastOperation,
    pub gardener: Agent,
    #[schemars(with = "Option<String>")]
    pub last_hibernation_trigger_time: Option<Timestamp>,
}
