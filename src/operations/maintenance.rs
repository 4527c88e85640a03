//! Previews a live Shoot's next maintenance.

use jiff::Timestamp;

use super::Context;
use crate::{
    error::{Error, Result},
    resources::{
        Key,
        cloud_profile::{CloudProfile, NamespacedCloudProfile},
        maintenance::MaintainedShoot,
    },
    rules::maintenance::{self, Plan},
};

/// Also says whether the Shoot is simulated.
pub async fn preview(context: &Context, key: &Key, now: Timestamp) -> Result<(Plan, bool)> {
    let garden = &context.landscape.garden;
    let shoot = garden.require::<MaintainedShoot>(key).await?.view;
    let in_shoot = |error: Error| error.in_object(&format!("Shoot {key}"));
    let name = shoot
        .spec
        .profile_name()
        .ok_or_else(|| in_shoot(Error::invalid("spec.cloudProfile.name", "must name a profile")))?;
    let offer = if shoot.spec.has_namespaced_profile() {
        garden.require::<NamespacedCloudProfile>(&Key::new(&key.namespace, name)).await?.view.into_offer()
    } else {
        garden.require::<CloudProfile>(&Key::cluster_scoped(name)).await?.view.into_offer()
    };
    let offer = offer.map_err(|error| error.in_object(&format!("the profile {name} of Shoot {key}")))?;
    Ok((maintenance::plan(&shoot, &offer, now).map_err(in_shoot)?, shoot.metadata.is_simulated()))
}
