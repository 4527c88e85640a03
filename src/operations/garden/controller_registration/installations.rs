//! Keeps one ControllerInstallation for each extension that a Seed needs.

use super::deployment;
use crate::{
    error::Result,
    landscape::writer::{Change, Part, Verb},
    operations::{
        Outcome,
        events::Event,
        garden::{Garden, Read},
    },
    resources::{
        Key, View,
        full::{self, AnyObject},
        gardener::{
            GARDEN_NAMESPACE, Seed,
            installations::{ControllerInstallation, ControllerRegistration},
            seed,
        },
        kubernetes::Secret,
    },
    rules::garden::{
        controller_registration::{self as rules, InstallationSources, InstallationStep, Reason, SeedFacts},
        secrets,
    },
};

/// Reconciles the installations of one Seed.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(facts) = gather(garden, Read::Cached, key).await? else { return Ok(Outcome::gone()) };
    if rules::is_self_hosted(&facts.seed) {
        return Ok(Outcome::quiet("the Seed runs on a self-hosted Shoot"));
    }
    let plan = rules::plan(&facts)?;
    let mut events = Vec::new();
    let mut first_error = None;
    for registration in &plan.install {
        match install(garden, &facts, registration).await {
            Ok(event) => events.extend(event),
            // One broken extension holds up no other.
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if let Some(error) = first_error {
        return Ok(Outcome::from(error).with_events(events));
    }
    if !plan.remove.is_empty() {
        events.extend(remove_unneeded(garden, key).await?);
    }
    Ok(Outcome::quiet("the installations are current").with_events(events))
}

async fn gather(garden: &Garden, read: Read, key: &Key) -> Result<Option<SeedFacts>> {
    let Some(seed) = garden.get::<Seed>(read, key).await? else { return Ok(None) };
    let is_domain = |secret: &Secret| secrets::domain(&secret.metadata).is_some();
    // The originals count too, as their copies may not be made yet.
    let mut domain_secrets = garden.list(read, Some(GARDEN_NAMESPACE), is_domain).await?;
    domain_secrets.extend(garden.list(read, Some(&seed::namespace_of(&key.name)), is_domain).await?);
    let registrations = garden.list(read, None, |_| true).await?;
    let buckets = garden.list(read, None, |_| true).await?;
    let mut installations = garden.referring::<ControllerInstallation>(read, key).await?;
    installations.retain(|installation| rules::is_on(installation, &key.name));
    let shoots = garden.referring(read, key).await?;
    let entries = garden.referring(read, key).await?;
    Ok(Some(SeedFacts { seed, registrations, buckets, installations, shoots, entries, domain_secrets }))
}

/// Deletes the installations that nothing needs by a plan made from live objects alone.
async fn remove_unneeded(garden: &Garden, seed: &Key) -> Result<Vec<Event>> {
    let Some(facts) = gather(garden, Read::Live, seed).await? else { return Ok(Vec::new()) };
    let mut events = Vec::new();
    for unneeded in rules::plan(&facts)?.remove {
        let key = unneeded.metadata.key();
        let installation = garden.client().view::<ControllerInstallation>(&key);
        if installation.delete_if(&|live| Ok(live.typed == *unneeded)).await?.is_some() {
            let message = format!("Deleted ControllerInstallation {key}, which is no longer needed.");
            events.push(Event::normal(Reason::Deleted, message));
        }
    }
    Ok(events)
}

/// Creates or updates the installation of one extension, unless the caches show a current one.
async fn install(garden: &Garden, facts: &SeedFacts, registration: &ControllerRegistration) -> Result<Option<Event>> {
    let deployment = deployment::find(garden, Read::Cached, registration).await?;
    let cached = InstallationSources { seed: &facts.seed, registration, deployment };
    let is_installed = facts.installations.iter().any(|installation| {
        installation.spec.registration_ref.name == registration.metadata.name
            && !installation.metadata.is_deleting()
            && cached.is_current(installation)
    });
    if is_installed {
        return Ok(None);
    }
    let seed_key = facts.seed.metadata.key();
    let registration_key = registration.metadata.key();
    let plan = || async { Ok((plan_installation(garden, &seed_key, &registration_key).await?, ())) };
    let Some(write) = garden.client().write(&|| Box::pin(plan())).await?.write else { return Ok(None) };
    Ok(Some(if write.verb == Verb::Create {
        Event::normal(Reason::Created, format!("Created ControllerInstallation {}.", write.key))
    } else {
        Event::normal(Reason::Updated, format!("Updated ControllerInstallation {}.", write.key))
    }))
}

/// Everything is read live here. A cache that has not seen the last creation yet would cause a duplicate.
async fn plan_installation(garden: &Garden, seed_key: &Key, registration_key: &Key) -> Result<Option<Change>> {
    let cluster = garden.cluster();
    let (seed, registration) = tokio::try_join!(
        cluster.require::<Seed>(seed_key),
        cluster.require::<ControllerRegistration>(registration_key),
    )?;
    if !rules::may_install(&seed.typed, &registration.typed) {
        return Ok(None);
    }
    let seed_version = full::from_json::<AnyObject>(&Seed::KIND, seed.json)?.metadata.resource_version;
    let deployment = deployment::find(garden, Read::Live, &registration.typed).await?;
    let sources = InstallationSources { seed: &seed.typed, registration: &registration.typed, deployment };
    let is_its = |installation: &ControllerInstallation| {
        rules::is_on(installation, &seed_key.name) && installation.spec.registration_ref.name == registration_key.name
    };
    let existing = garden.list(Read::Live, None, is_its).await?;
    Ok(match sources.next_step(&existing) {
        None => None,
        Some(InstallationStep::Create) => Some(Change::create(&sources.new_installation(seed_version.as_deref()))),
        Some(InstallationStep::Update(key)) => {
            let installation = garden.client().object_at::<full::gardener::ControllerInstallation>(&key);
            let live = installation.with_json().require().await?;
            let mut updated = live.typed.clone();
            sources.update(&mut updated, seed_version.as_deref());
            Some(Change::edit(&live, Part::Main, &updated))
        }
    })
}
