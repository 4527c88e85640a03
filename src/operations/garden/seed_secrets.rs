//! Gives each Seed a namespace in the garden, with copies of the Secrets that its gardenlet needs.

use serde_json::json;

use super::{Garden, Read};
use crate::{
    error::{Refusal, Result},
    landscape::Filter,
    operations::Outcome,
    resources::{
        Key, Object, Whole,
        gardener::{GARDEN_NAMESPACE, ROLE_LABEL, Seed, seed},
        json,
        kubernetes::{Namespace, Secret},
    },
    rules::{garden::secrets, metadata::controller_reference},
};

const ROLE: &str = "seed";

/// Values are not cached, so each reconcile compares them live.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let seed = garden.cached::<Seed>(key)?;
    let Some(seed) = seed else { return Ok(Outcome::gone()) };
    let namespace = seed::namespace_of(&key.name);
    let live = garden.get::<Namespace>(Read::Live, &Key::cluster_scoped(&namespace)).await?;
    if seed.metadata.is_deleting() && live.is_none_or(|namespace| namespace.metadata.is_deleting()) {
        return Ok(Outcome::quiet("the Seed and its namespace are being deleted"));
    }
    claim_namespace(garden, &seed, &namespace).await?;

    let shared = async |namespace: &str| -> Result<Vec<Whole<Secret>>> {
        let listed = garden.cluster().list_json(&Secret::KIND, namespace, Filter::Labels(ROLE_LABEL)).await?;
        let listed = listed.into_iter().map(Whole::<Secret>::decode).collect::<Result<Vec<_>, _>>()?;
        Ok(listed.into_iter().filter(|secret| secrets::is_shared(&secret.view.metadata)).collect())
    };
    let (copies, sources) = (shared(&namespace).await?, shared(GARDEN_NAMESPACE).await?);
    let is_copy_of = |copy: &Whole<Secret>, source: &Whole<Secret>| {
        // A Secret's type cannot be changed, so a new one takes a new copy.
        copy.view.metadata.name == source.view.metadata.name && copy.json.get("type") == source.json.get("type")
    };
    for stale in copies.iter().filter(|copy| !sources.iter().any(|source| is_copy_of(copy, source))) {
        garden.delete(&stale.view.metadata.key(), |now: Secret| std::future::ready(Ok(now == stale.view))).await?;
    }
    for source in &sources {
        let wanted =
            |copy: Option<&Whole<Secret>>| secrets::copy(&source.json, &namespace, copy.map(|copy| &copy.json));
        if !copies.iter().any(|copy| is_copy_of(copy, source) && wanted(Some(copy)) == copy.json) {
            garden.put(&Key::new(&namespace, &source.view.metadata.name), |live| Ok(wanted(live))).await?;
        }
    }
    Ok(Outcome::quiet("the copies are current"))
}

/// The copies hold DNS and alerting credentials, so they go into no namespace that someone else made.
async fn claim_namespace(garden: &Garden, seed: &Seed, name: &str) -> Result<()> {
    let labelled = json!({"metadata": {"name": name, "labels": {ROLE_LABEL: ROLE}}});
    let wanted = |live: Option<&Whole<Namespace>>| {
        match live {
        None => Ok(json::merged(json!({"metadata": {"ownerReferences": [controller_reference(seed, true)]}}), &labelled)),
        Some(live) if live.view.metadata.is_owned_by(&seed.metadata) => Ok(json::merged(live.json.clone(), &labelled)),
        Some(_) => Err(Refusal::NamespaceTaken.because(format!(
            "namespace {name} exists but is not owned by Seed {}, so it gets no Secrets; delete it to have it made anew",
            seed.metadata.name
        ))),
    }
    };
    garden.put(&Key::cluster_scoped(name), wanted).await.map(drop)
}
