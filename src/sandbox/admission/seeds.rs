//! Plays Gardener's scheduler, and its API server's check of a change of seed.

use crate::{
    error::{Error, Result},
    landscape::Connection,
    resources::{
        Key,
        gardener::{OperationType, Seed, Shoot, cloud_profile::Offer},
    },
    rules::{
        admission::moves,
        scheduling::{Applicant, Verdict},
    },
};

/// The seed for a new Shoot, or nothing if none can take it.
///
/// It is the first eligible one by name, and not the emptiest, so that examples can say where a Shoot is. No
/// scheduler comes back to the Shoot later, so a seed whose controllers do not run yet is the last resort.
pub async fn choose(garden: &Connection, shoot: &Shoot, offer: Option<&Offer>) -> Result<String> {
    let allowed = &offer.map(|offer| offer.seed_selector.clone()).unwrap_or_default();
    let applicant = Applicant { shoot, from: None, allowed, has_scheduler: false };
    let shoots = garden.scan::<Shoot>(None, |_| true).await?;
    let judge = |seed: &Seed| {
        let hosted = shoots.iter().filter(|shoot| shoot.seed_names().any(|name| name == seed.metadata.name));
        applicant.judge(seed, hosted.count())
    };
    let seeds = garden.scan::<Seed>(None, |seed| !seed.metadata.is_deleting()).await?;
    let ready = seeds.iter().map(|seed| judge(seed)).find(Verdict::is_eligible);
    let only_unready =
        |seed: &Seed| Some(judge(seed)).filter(|it| !moves::has_ready_agent(seed) && it.objections().count() == 1);
    let chosen = ready.or_else(|| seeds.iter().find_map(|seed| only_unready(seed)));
    Ok(chosen.map(|verdict| verdict.seed).unwrap_or_default())
}

/// Refuses another seed for a Shoot that is moving, unless the seed that has it now is lost.
pub async fn check_change(garden: &Connection, old: &Shoot, new: &Shoot) -> Result<()> {
    let is_under_way =
        old.operation_type() == Some(OperationType::Migrate) || old.is_unfinished(OperationType::Restore);
    if !is_under_way || new.spec.seed_name.is_empty() || old.spec.seed_name == new.spec.seed_name {
        return Ok(());
    }
    let own = garden.get::<Seed>(&Key::cluster_scoped(old.seed_name().unwrap_or_default())).await?;
    if own.is_some_and(|seed| moves::is_ready(&seed.typed)) {
        return Err(Error::invalid(
            "spec.seedName",
            "cannot change during a migration; wait for the restore to succeed",
        ));
    }
    Ok(())
}
