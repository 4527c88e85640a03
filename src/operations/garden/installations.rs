//! Keeps one ControllerInstallation for each extension that a Seed needs.

use std::sync::Arc;

use serde_json::json;

use super::{Garden, Read};
use crate::{
    error::{Error, Result},
    landscape::writer::{Change, Part},
    operations::{Outcome, events::Event},
    resources::{
        Key, Meta, Object, Reference,
        gardener::{
            GARDEN_NAMESPACE, Seed, Shoot,
            installations::{
                ControllerDeployment, ControllerInstallation, ControllerRegistration, FINALIZER,
                OldControllerDeployment,
            },
            seed::{self, BackupEntry, SELF_HOSTED_LABEL},
        },
        json,
        kubernetes::{GardenConfigMap, Secret},
    },
    rules::garden::{
        installations::{self, Deployment, Facts, Sources},
        secrets,
    },
};

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(facts) = gather(garden, Read::Cached, key).await? else { return Ok(Outcome::gone()) };
    if facts.seed.metadata.labels.get(SELF_HOSTED_LABEL).is_some() {
        return Ok(Outcome::quiet("the Seed runs on a self-hosted Shoot"));
    }
    let plan = installations::plan(&facts)?;
    let (mut news, mut first_error) = (Vec::new(), None);
    for registration in &plan.install {
        match install(garden, &facts, registration).await {
            Ok(event) => news.extend(event),
            // One broken extension holds up no other.
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if let Some(error) = first_error {
        return Ok(Outcome { news, ..error.into() });
    }
    if !plan.remove.is_empty()
        && let Some(live) = gather(garden, Read::Live, key).await?
    {
        for unneeded in installations::plan(&live)?.remove {
            let is_unchanged = |now: ControllerInstallation| std::future::ready(Ok(now == *unneeded));
            if garden.delete(&unneeded.metadata.key(), is_unchanged).await? {
                let message =
                    format!("Deleted ControllerInstallation {}, which is no longer needed.", unneeded.metadata.name);
                news.push(Event::normal("InstallationDeleted", message));
            }
        }
    }
    Ok(Outcome { news, ..Outcome::quiet("the installations are current") })
}

async fn gather(garden: &Garden, read: Read, key: &Key) -> Result<Option<Facts>> {
    let Some(seed) = garden.get::<Seed>(read, key).await? else { return Ok(None) };
    let name = key.name.as_str();
    let mut domain_secrets = Vec::new();
    // The originals count too, as their copies may not be made yet.
    for namespace in [GARDEN_NAMESPACE, &seed::namespace_of(name)] {
        domain_secrets
            .extend(garden.list(read, Some(namespace), |it: &Secret| secrets::domain(&it.metadata).is_some()).await?);
    }
    Ok(Some(Facts {
        seed,
        domain_secrets,
        registrations: garden.list(read, None, |_| true).await?,
        buckets: garden.list(read, None, |_| true).await?,
        installations: garden.referring(read, key, |it| installations::is_on(it, name)).await?,
        shoots: garden.referring(read, key, |_: &Shoot| true).await?,
        entries: garden.referring(read, key, |_: &BackupEntry| true).await?,
    }))
}

async fn install(garden: &Garden, facts: &Facts, registration: &ControllerRegistration) -> Result<Option<Event>> {
    let (seed_key, name) = (facts.seed.metadata.key(), &registration.metadata.name);
    let is_its = |it: &ControllerInstallation| {
        installations::is_on(it, &seed_key.name) && it.spec.registration_ref.name == *name
    };
    let cached =
        Sources { seed: &facts.seed, registration, deployment: deployment(garden, Read::Cached, registration).await? };
    if facts.installations.iter().any(|it| is_its(it) && !it.metadata.is_deleting() && cached.is_current(it)) {
        return Ok(None);
    }

    let (cluster, registration_key) = (garden.cluster(), registration.metadata.key());
    let plan = || async {
        let (seed, registration) = tokio::try_join!(
            cluster.require::<Seed>(&seed_key),
            cluster.require::<ControllerRegistration>(&registration_key),
        )?;
        // Without its finalizer, either could vanish from under the installation. Getting it wakes us again.
        let is_held = |meta: &Meta| meta.has_finalizer(FINALIZER);
        let registration = registration.view;
        if !is_held(&seed.view.metadata) || !is_held(&registration.metadata) || registration.metadata.is_deleting() {
            return Ok((None, ()));
        }
        let deployment = deployment(garden, Read::Live, &registration).await?;
        let sources = Sources { seed: &seed.view, registration: &registration, deployment };
        let patch = sources.patch(json::text(&seed.json, "/metadata/resourceVersion"));
        // A cache that has not seen the last creation yet would cause a duplicate.
        let existing: Vec<Arc<ControllerInstallation>> = garden.list(Read::Live, None, is_its).await?;
        let change = match existing.iter().find(|it| !it.metadata.is_deleting()) {
            Some(installation) if sources.is_current(installation) => None,
            Some(installation) => {
                let live = cluster.require::<ControllerInstallation>(&installation.metadata.key()).await?;
                garden.change(live, Part::Main, Some(patch))
            }
            // The gardenlet has to finish removing the old one first.
            None if !existing.is_empty() => None,
            None => {
                let new = json::merged(json!({"metadata": {"generateName": format!("{name}-")}}), &patch);
                Some(Change::new(cluster, ControllerInstallation::KIND, Part::Main, None, new))
            }
        };
        Ok((change, ()))
    };
    Ok(garden.write(plan).await?.write.map(|write| match write.verb {
        "create" => Event::normal("InstallationCreated", format!("Created ControllerInstallation {}.", write.key)),
        _ => Event::normal("InstallationUpdated", format!("Updated ControllerInstallation {}.", write.key)),
    }))
}

async fn deployment(garden: &Garden, read: Read, registration: &ControllerRegistration) -> Result<Option<Deployment>> {
    let Some(named) = registration.spec.deployment.deployment_refs.first() else { return Ok(None) };
    let missing = |kind: &str, key: &Key| {
        let registration = &registration.metadata.name;
        Error::NotFound(format!("cannot install {registration}: it needs the {kind:.40} {key}, which does not exist"))
    };
    let reference = |kind: &str, meta: &Meta| Reference {
        kind: kind.to_owned(),
        namespace: meta.namespace.clone(),
        name: meta.name.clone(),
        resource_version: meta.resource_version.to_string(),
    };
    let key = Key::cluster_scoped(&named.name);
    let absent = || missing(&ControllerDeployment::KIND.name, &key);
    if !garden.cluster().cache::<ControllerDeployment>().is_served() {
        let old = garden.get::<OldControllerDeployment>(read, &key).await?.ok_or_else(absent)?;
        return Ok(Some(Deployment {
            reference: reference("", &old.metadata),
            hash: old.hash(),
            resources: Vec::new(),
        }));
    }
    let deployment = garden.get::<ControllerDeployment>(read, &key).await?.ok_or_else(absent)?;
    let mut resources = Vec::new();
    for Reference { kind, name, .. } in deployment.resources.iter().map(|resource| &resource.resource_ref) {
        let key = Key::new(GARDEN_NAMESPACE, name);
        let found = match kind.as_str() {
            "Secret" => garden.get::<Secret>(read, &key).await?.map(|it| reference(kind, &it.metadata)),
            "ConfigMap" => garden.get::<GardenConfigMap>(read, &key).await?.map(|it| reference(kind, &it.metadata)),
            _ => None,
        };
        resources.push(found.ok_or_else(|| missing(kind, &key))?);
    }
    Ok(Some(Deployment { reference: reference("", &deployment.metadata), hash: deployment.hash(), resources }))
}
