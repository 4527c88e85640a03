//! Copies a Seed's conditions to the Shoot that it runs on.

use std::time::Duration;

use super::{Garden, Read};
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    operations::Outcome,
    resources::{
        Key,
        gardener::{Seed, Shoot, seed_host::SeedHost},
    },
    rules::garden::shoot_conditions::{has_leftovers, status_patch},
};

/// Nothing else brings back the copies that another writer of the Shoot has dropped.
const COPY_AGAIN_AFTER: Duration = Duration::from_hours(1);

/// Gives one Shoot the conditions of its Seed, or takes them away if it has no Seed any more.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    // Gardener admits only one ManagedSeed for a Shoot.
    let hosts = garden.referring::<SeedHost>(Read::Cached, key).await?;
    let seed = hosts.first().map(|host| Key::cluster_scoped(&host.metadata.name));
    if seed.is_none() && !has_leftovers(&shoot) {
        return Ok(Outcome::quiet("the Shoot is no seed"));
    }
    garden.client().write(&|| Box::pin(plan(garden, key, seed.as_ref()))).await?;
    let outcome = Outcome::quiet("the conditions are current");
    Ok(if seed.is_some() { outcome.requeue_after(COPY_AGAIN_AFTER) } else { outcome })
}

/// Both are read live, since the views lack the texts and times of conditions.
async fn plan(garden: &Garden, key: &Key, seed: Option<&Key>) -> Result<(Option<Change>, ())> {
    let Some(shoot) = garden.client().view::<Shoot>(key).get().await? else { return Ok((None, ())) };
    let seed = match seed {
        Some(seed) => garden.client().view::<Seed>(seed).get().await?,
        None => None,
    };
    let patch = status_patch(&shoot, seed.as_ref())?;
    Ok((patch.map(|patch| Change::merge(shoot, Part::Status, &patch)), ()))
}
