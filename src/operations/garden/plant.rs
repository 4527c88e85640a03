//! Probes the cluster of a Plant, and holds its Secret.

use jiff::Timestamp;

use super::{Garden, Read};
use crate::{
    error::Result,
    landscape::{
        outside::{Failure, Outside},
        writer::Part,
    },
    operations::Outcome,
    resources::{
        Key,
        gardener::plant::{FINALIZER, Plant},
        json,
        kubernetes::Secret,
    },
    rules::garden::plant::{self, NodeSummary, Probe, Report},
};

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(plant) = garden.cached::<Plant>(key)? else { return Ok(Outcome::gone()) };
    if plant.metadata.is_deleting() {
        if plant.metadata.has_finalizer(FINALIZER) {
            release_secrets(garden, Read::Live, &key.namespace).await?;
            garden.remove_finalizer(&*plant, FINALIZER).await?;
        }
        return Ok(Outcome::released());
    }
    if !plant.metadata.has_finalizer(FINALIZER) {
        return garden.claim::<Plant>(key, FINALIZER).await;
    }
    garden.add_finalizer::<Secret>(&plant.secret(), FINALIZER).await?;
    release_secrets(garden, Read::Cached, &key.namespace).await?;

    let report = probe(garden, &plant.secret()).await?;
    if !report.is_in(&plant) {
        // The report is about the Secret that the Plant named when the probe began.
        let is_same = |live: &Plant| (&live.metadata.uid, &live.spec) == (&plant.metadata.uid, &plant.spec);
        garden
            .edit::<Plant>(key, Part::Status, |live| {
                is_same(&live.view).then(|| report.status_patch(live, Timestamp::now()))
            })
            .await?;
    }
    let summary = report.findings.map(|finding| finding.message).join(" ");
    Ok(Outcome::quiet(summary).again_after(garden.policy().plant.sync_period.0))
}

/// Lets go of the Secrets that no Plant names any more.
async fn release_secrets(garden: &Garden, read: Read, namespace: &str) -> Result<()> {
    for secret in garden.list(read, Some(namespace), |secret: &Secret| secret.metadata.has_finalizer(FINALIZER)).await?
    {
        let names_it = |plant: &Plant| !plant.metadata.is_deleting() && plant.secret() == secret.metadata.key();
        if garden.list(read, Some(namespace), names_it).await?.is_empty()
            && garden.list(Read::Live, Some(namespace), names_it).await?.is_empty()
        {
            garden.remove_finalizer(&*secret, FINALIZER).await?;
        }
    }
    Ok(())
}

async fn probe(garden: &Garden, secret: &Key) -> Result<Report> {
    let kubeconfig =
        garden.cluster().get::<Secret>(secret).await?.and_then(|it| json::secret_value(&it.json, "kubeconfig"));
    let kubeconfig = kubeconfig.ok_or_else(|| format!("there is no Secret {secret} with the key kubeconfig"));
    let kubeconfig = match kubeconfig.and_then(|text| plant::vet_kubeconfig(&text)) {
        Ok(kubeconfig) => kubeconfig,
        Err(cause) => return Ok(Report::unreachable(&cause)),
    };
    let Some(cluster) = Outside::connect(kubeconfig).await else {
        return Ok(Report::unreachable("the kubeconfig has no usable current context, or a broken certificate"));
    };
    let (health, version, nodes) =
        tokio::join!(cluster.check_health(), cluster.version(), cluster.nodes(NodeSummary::of));
    Ok(Report::of(&Probe {
        health: health.map_err(|failure| (failure != Failure::Unreachable, failure.to_string())),
        version: version.ok(),
        nodes: nodes.map_err(|failure| failure.to_string()),
    }))
}
