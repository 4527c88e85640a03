//! Probes the cluster of a Plant, and holds its Secret.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;

use super::{Garden, Read, edits, finalizers};
use crate::{
    error::Result,
    landscape::{
        outside::{ExternalCluster, ProbeError},
        writer::Part,
    },
    operations::Outcome,
    resources::{
        Key, full,
        gardener::plant::{FINALIZER, Plant},
        kubernetes,
    },
    rules::garden::plant::{HealthFailure, NodeSummary, Probe, Report, vet_kubeconfig},
};

/// Reconciles one Plant, and comes back for the next probe.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(plant) = garden.cached::<Plant>(key)? else { return Ok(Outcome::gone()) };
    if plant.metadata.is_deleting() {
        if plant.metadata.has_finalizer(FINALIZER) {
            release_secrets(garden, Read::Live, &key.namespace).await?;
            finalizers::remove(garden, &*plant, FINALIZER).await?;
        }
        return Ok(Outcome::released());
    }
    if !plant.metadata.has_finalizer(FINALIZER) {
        return finalizers::add_and_return::<Plant>(garden, key, FINALIZER).await;
    }
    finalizers::add::<kubernetes::Secret>(garden, &plant.secret(), FINALIZER).await?;
    release_secrets(garden, Read::Cached, &key.namespace).await?;

    let report = probe(garden, &plant.secret()).await?;
    // The report is about the Secret that the Plant named when the probe began.
    let is_needed =
        |now: &Plant| now.metadata.uid == plant.metadata.uid && now.spec == plant.spec && !report.is_in(now);
    let record = |_: &Plant, live: &mut full::gardener::Plant| report.record(live, Timestamp::now());
    edits::edit_if(garden, key, Part::Status, &is_needed, &record).await?;
    Ok(Outcome::quiet(report.summary()).requeue_after(garden.policy().plant.sync_period.0))
}

/// Takes the finalizer off the Secrets that no Plant names any more.
async fn release_secrets(garden: &Garden, read: Read, namespace: &str) -> Result<()> {
    let is_held = |secret: &kubernetes::Secret| secret.metadata.has_finalizer(FINALIZER);
    for secret in garden.list(read, Some(namespace), is_held).await? {
        let key = secret.metadata.key();
        if read == Read::Cached && is_named(garden, Read::Cached, &key).await? {
            continue;
        }
        if !is_named(garden, Read::Live, &key).await? {
            finalizers::remove(garden, &*secret, FINALIZER).await?;
        }
    }
    Ok(())
}

async fn is_named(garden: &Garden, read: Read, secret: &Key) -> Result<bool> {
    let names_it = |plant: &Plant| !plant.metadata.is_deleting() && plant.secret() == *secret;
    Ok(!garden.list(read, Some(&secret.namespace), names_it).await?.is_empty())
}

async fn probe(garden: &Garden, key: &Key) -> Result<Report> {
    let secret = garden.client().object_at::<Secret>(key).get().await?;
    let Some(text) = secret.and_then(|secret| secret.data?.remove("kubeconfig")) else {
        return Ok(Report::unreachable(&format!("there is no Secret {key} with the key kubeconfig")));
    };
    let kubeconfig = match vet_kubeconfig(&text.0) {
        Ok(kubeconfig) => kubeconfig,
        Err(cause) => return Ok(Report::unreachable(&cause)),
    };
    let Some(cluster) = ExternalCluster::connect(kubeconfig).await else {
        return Ok(Report::unreachable("the kubeconfig has no usable current context, or a broken certificate"));
    };
    let (health, version, nodes) =
        tokio::join!(cluster.check_health(), cluster.version(), cluster.nodes(NodeSummary::new));
    Ok(Report::from_probe(&Probe {
        health: health.map_err(health_failure),
        version: version.ok(),
        nodes: nodes.map_err(|error| error.to_string()),
    }))
}

fn health_failure(error: ProbeError) -> HealthFailure {
    match error {
        ProbeError::Unreachable => HealthFailure::NoAnswer(error.to_string()),
        ProbeError::Status(_) | ProbeError::Unreadable => HealthFailure::BadAnswer(error.to_string()),
    }
}
