//! Keeps a Shoot's status label.

use super::{Garden, edits};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::Outcome,
    resources::{
        Key,
        full::{AnyObject, Typed},
        gardener::{Shoot, shoot::STATUS_LABEL},
    },
    rules::garden::shoot_status_label::label,
};

/// Labels one Shoot with its health.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    let is_needed = |shoot: &Shoot| shoot.metadata.labels.get(STATUS_LABEL) != Some(label(shoot));
    let edit = |shoot: &Shoot, live: &mut AnyObject| live.set_label(STATUS_LABEL, label(shoot));
    let is_current = !is_needed(&shoot) || edits::edit_if(garden, key, Part::Main, &is_needed, &edit).await?;
    Ok(Outcome::quiet(if is_current { "the label is current" } else { "the Shoot has changed or gone meanwhile" }))
}
