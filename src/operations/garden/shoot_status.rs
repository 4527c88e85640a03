//! Keeps a Shoot's status label.

use super::Garden;
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::Outcome,
    resources::{
        Key,
        gardener::{Shoot, shoot::STATUS_LABEL},
    },
    rules::{garden::shoot_status, metadata::MetaPatch},
};

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let rule = |shoot: &Shoot| MetaPatch::of(shoot).label(STATUS_LABEL, Some(shoot_status::label(shoot))).build();
    garden.patch(key, Part::Main, rule).await?;
    Ok(Outcome::quiet("the label is current"))
}
