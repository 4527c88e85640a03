//! Previews a live Shoot's hibernation schedules.

use jiff::Timestamp;

use super::Context;
use crate::{
    error::Result,
    resources::{Key, hibernation::ScheduledShoot},
    rules::hibernation::{self, DEFAULT_DEADLINE, Decision},
};

/// Also says whether the Shoot is simulated.
pub async fn preview(context: &Context, key: &Key, now: Timestamp) -> Result<(Decision, bool)> {
    let shoot = context.landscape.garden.require::<ScheduledShoot>(key).await?.view;
    let decision = hibernation::decide(&shoot, Some(DEFAULT_DEADLINE), None, now);
    Ok((decision.map_err(|error| error.in_object(&format!("Shoot {key}")))?, shoot.metadata.is_simulated()))
}
