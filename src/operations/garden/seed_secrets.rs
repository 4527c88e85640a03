//! Gives each Seed a namespace in the garden, with copies of the Secrets that its gardenlet needs.

use super::{Garden, Read};
use crate::{
    error::Result,
    landscape::Filter,
    operations::Outcome,
    resources::{
        Key, Object, Whole,
        gardener::{GARDEN_NAMESPACE, ROLE_LABEL, Seed, seed},
        kubernetes::{Namespace, Secret},
    },
    rules::garden::secrets,
};

/// Values are not cached, so each reconcile compares them live.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let seed = garden.cached::<Seed>(key)?;
    let Some(seed) = seed else { return Ok(Outcome::gone()) };
    let namespace = seed::namespace_of(&key.name);
    let namespace_key = Key::cluster_scoped(&namespace);
    if seed.metadata.is_deleting()
        && garden.get::<Namespace>(Read::Live, &namespace_key).await?.is_none_or(|it| it.metadata.is_deleting())
    {
        return Ok(Outcome::quiet("the Seed and its namespace are being deleted"));
    }
    garden.put(&namespace_key, |live| secrets::seed_namespace(&seed, live)).await?;

    let shared = async |namespace: &str| -> Result<Vec<Whole<Secret>>> {
        let listed = garden.cluster().list_json(&Secret::KIND, namespace, Filter::Labels(ROLE_LABEL)).await?;
        let listed = listed.into_iter().map(Whole::<Secret>::decode).collect::<Result<Vec<_>, _>>()?;
        Ok(listed.into_iter().filter(|secret| secrets::is_shared(&secret.view.metadata)).collect())
    };
    let (copies, sources) = (shared(&namespace).await?, shared(GARDEN_NAMESPACE).await?);
    for stale in copies.iter().filter(|copy| !sources.iter().any(|source| secrets::is_copy_of(copy, source))) {
        garden.delete(&stale.view.metadata.key(), |now: Secret| std::future::ready(Ok(now == stale.view))).await?;
    }
    for source in &sources {
        let wanted =
            |copy: Option<&Whole<Secret>>| secrets::copy(&source.json, &namespace, copy.map(|copy| &copy.json));
        if !copies.iter().any(|copy| secrets::is_copy_of(copy, source) && wanted(Some(copy)) == copy.json) {
            garden.put(&Key::new(&namespace, &source.view.metadata.name), |live| Ok(wanted(live))).await?;
        }
    }
    Ok(Outcome::quiet("the copies are current"))
}
