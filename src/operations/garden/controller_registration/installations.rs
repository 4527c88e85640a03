//! Keeps one ControllerInstallation for each extension that a Seed or a self-hosted Shoot needs.

use futures::future::BoxFuture;

use super::{Installer, facts};
use crate::{
    error::{Error, Result},
    landscape::writer::Part,
    operations::{
        Outcome,
        events::Event,
        garden::{Garden, Read, edits},
    },
    resources::{
        Key,
        gardener::{
            Seed,
            installations::ControllerInstallation,
            self_hosted::{self, GardenShoot},
        },
    },
    rules::garden::controller_registration::{self as rules, Host, InstallationPlan, Reason},
};

/// Makes the plan for one cluster from cached or from live objects. It gives `None` if the cluster is gone.
type Planner<'a> = dyn Fn(Read) -> BoxFuture<'a, Result<Option<InstallationPlan>>> + Sync + 'a;

/// Reconciles the installations of one Seed.
pub async fn reconcile_seed(installer: &Installer, key: &Key) -> Result<Outcome> {
    let garden = installer.garden();
    if garden.cached::<Seed>(key)?.is_some_and(|seed| rules::runs_on_self_hosted_shoot(&seed)) {
        return leave_to_shoot(garden, key);
    }
    let plan = |read| async move { facts::of_seed(garden, read, key).await?.as_ref().map(rules::plan).transpose() };
    carry_out(installer, &|read| Box::pin(plan(read))).await
}

/// Reconciles the installations of one self-hosted Shoot, and with them those of the Seed that runs on it.
pub async fn reconcile_shoot(installer: &Installer, key: &Key) -> Result<Outcome> {
    let plan = |read| async move {
        facts::of_shoot(installer.garden(), read, key).await?.as_ref().map(rules::plan_self_hosted).transpose()
    };
    carry_out(installer, &|read| Box::pin(plan(read))).await
}

fn leave_to_shoot(garden: &Garden, seed: &Key) -> Result<Outcome> {
    let shoot = self_hosted::shoot_of(&seed.name);
    if garden.cached::<GardenShoot>(&shoot)?.is_some_and(|shoot| shoot.is_self_hosted()) {
        return Ok(Outcome::quiet("the Seed runs on a self-hosted Shoot"));
    }
    Err(Error::not_found(format!(
        "cannot install the extensions of Seed {seed}: by its label it runs on the self-hosted Shoot {shoot}, and there \
         is no such Shoot"
    )))
}

async fn carry_out(installer: &Installer, planner: &Planner<'_>) -> Result<Outcome> {
    let plan = match planner(Read::Cached).await? {
        Some(cached) if cached.changes_an_owner() => planner(Read::Live).await?,
        cached => cached,
    };
    let Some(plan) = plan else { return Ok(Outcome::gone()) };
    let mut events = Vec::new();
    let mut first_error = plan.seed_refusal.clone();
    for wanted in &plan.install {
        match installer.install(wanted).await {
            Ok(event) => events.extend(event),
            // One broken extension holds up no other.
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if let Some(error) = first_error {
        return Ok(Outcome::from(error).with_events(events));
    }
    if !plan.remove.is_empty() || !plan.take_from_seed.is_empty() {
        // Only a plan that is made from live objects alone may take something away.
        let live = planner(Read::Live).await?.unwrap_or_default();
        for unneeded in &live.remove {
            events.extend(remove(installer.garden(), unneeded).await?);
        }
        for shared in &live.take_from_seed {
            events.extend(take_from_seed(installer.garden(), shared).await?);
        }
    }
    let duplicates = plan.duplicates().map(|message| Event::warning(Reason::Duplicated, message));
    Ok(Outcome::quiet("the installations are current").with_events(events).with_lasting(duplicates))
}

async fn remove(garden: &Garden, unneeded: &ControllerInstallation) -> Result<Option<Event>> {
    let key = unneeded.metadata.key();
    let installation = garden.client().view::<ControllerInstallation>(&key);
    let write = installation.delete_if(&|live| Ok(live.typed == *unneeded)).await?;
    let message = format!("Deleted ControllerInstallation {key}, which is no longer needed.");
    Ok(write.map(|_| Event::normal(Reason::Deleted, message)))
}

async fn take_from_seed(garden: &Garden, shared: &ControllerInstallation) -> Result<Option<Event>> {
    let key = shared.metadata.key();
    let plan = || async {
        let live = garden.client().view::<ControllerInstallation>(&key).get().await?;
        let unchanged = live.filter(|live| live.typed == *shared);
        Ok((unchanged.map(|live| edits::change(&live, Part::Main, &Host::remove_seed_from)).transpose()?, ()))
    };
    let write = garden.client().write(&|| Box::pin(plan())).await?.write;
    let message = format!("Updated ControllerInstallation {key}, which the Seed no longer needs.");
    Ok(write.map(|_| Event::normal(Reason::Updated, message)))
}
