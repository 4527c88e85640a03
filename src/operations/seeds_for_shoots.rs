//! Asks the scheduling rule about every seed, from the caches.

use std::sync::Arc;

use super::{Context, lists::wait_for_caches, offers::Offers, references::is_gardener_api_server};
use crate::{
    error::{Error, Result},
    landscape::{Connection, writer::Part},
    resources::{
        Key,
        gardener::{
            Seed, Shoot,
            cloud_profile::{CloudProfile, NamespacedCloudProfile, SeedSelector},
        },
    },
    rules::{
        backup::readiness,
        scheduling::{Applicant, Verdict},
    },
};

/// Loads what the other functions here need and a server does not keep from its start.
pub async fn load(context: &Context) -> Result<()> {
    wait_for_caches(Offers::start_caches(&context.landscape.garden)).await;
    is_gardener_api_server(context).await.map(drop)
}

/// The verdict on each Seed but the Shoot's own, in the order of their names.
pub fn survey(context: &Context, shoot: &Shoot) -> Result<Vec<Verdict>> {
    let garden = &context.landscape.garden;
    let seeds = garden.cache::<Seed>().fresh()?.list("")?;
    let own = shoot.seed_name().unwrap_or_default();
    let from = seeds.iter().find(|seed| seed.metadata.name == own);
    let from =
        from.ok_or_else(|| Error::not_found(format!("Shoot {} is on no Seed that exists", shoot.metadata.key())))?;
    let allowed = &allowed_for(garden, shoot)?;
    let applicant = Applicant { shoot, from: Some(from), allowed, has_scheduler: has_scheduler(context)? };
    let cache = garden.cache::<Shoot>();
    let shoots = cache.fresh()?;
    let others = seeds.iter().filter(|seed| seed.metadata.name != own);
    Ok(others.map(|seed| applicant.judge(seed, shoots.referrers(&seed.metadata.key()).count())).collect())
}

/// Why the Shoot cannot leave its seed now, if it cannot.
pub fn reason_to_stay(context: &Context, shoot: &Shoot) -> Result<Option<String>> {
    if shoot.metadata.is_simulated() && !shoot.status.gardener.is_espalier() {
        return Ok(Some("it is simulated, and has no control plane that could move".into()));
    }
    let own = Key::cluster_scoped(shoot.seed_name().unwrap_or_default());
    let from = context.landscape.garden.cache::<Seed>().fresh()?.get(&own)?;
    Ok(readiness::obstacles_at_home(shoot, from.as_deref()).into_iter().next())
}

/// Where a change of `spec.seedName` is sent.
pub fn binding(context: &Context) -> Result<Part> {
    Ok(if has_scheduler(context)? { Part::Binding } else { Part::Main })
}

fn has_scheduler(context: &Context) -> Result<bool> {
    let known = context.is_gardener_api_server.get().copied();
    known.ok_or_else(|| Error::unavailable("it is not known yet which API server the garden has; try again"))
}

/// The Seeds that a Shoot's profile allows. A NamespacedCloudProfile always has its parent's selector.
pub fn allowed_for(garden: &Arc<Connection>, shoot: &Shoot) -> Result<SeedSelector> {
    let Some(mut key) = shoot.profile() else { return Ok(SeedSelector::default()) };
    if !key.namespace.is_empty() {
        let child = garden.cache::<NamespacedCloudProfile>().fresh()?.get(&key)?;
        key = Key::cluster_scoped(child.as_ref().map_or("", |child| &child.spec.parent.name));
    }
    let profile = garden.cache::<CloudProfile>().fresh()?.get(&key)?;
    Ok(profile.map(|profile| profile.spec.seed_selector.clone()).unwrap_or_default())
}
