//! Gives each Seed a namespace in the garden, with copies of the Secrets that its gardenlet needs.

use k8s_openapi::api::core::v1::Secret;

use super::{Garden, Read};
use crate::{
    error::Result,
    landscape::{Client, Filter},
    operations::Outcome,
    resources::{
        Key, View,
        full::{AnyObject, Typed},
        gardener::{GARDEN_NAMESPACE, ROLE_LABEL, Seed, seed},
        kubernetes::Namespace,
    },
    rules::garden::seed_secrets,
};

/// Reconciles the namespace and the copies of one Seed. Values are not cached, so each reconcile compares them live.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(seed) = garden.cached::<Seed>(key)? else { return Ok(Outcome::gone()) };
    let name = seed::namespace_of(&key.name);
    if seed.metadata.is_deleting() {
        let namespace = garden.get::<Namespace>(Read::Live, &Key::cluster_scoped(&name)).await?;
        if namespace.is_none_or(|namespace| namespace.metadata.is_deleting()) {
            return Ok(Outcome::quiet("the Seed and its namespace are being deleted"));
        }
    }
    let namespace = garden.client().object_of::<AnyObject>(&Namespace::KIND, &name);
    namespace.create_or_edit(&|live| seed_secrets::mark_namespace(&seed, live)).await?;

    let client = garden.client().within(&name);
    let copies = shared_secrets(client).await?;
    let sources = shared_secrets(client.within(GARDEN_NAMESPACE)).await?;
    for copy in &copies {
        if !sources.iter().any(|source| seed_secrets::is_copy_of(copy, source)) {
            client.object::<Secret>(copy.name()).delete_if(&|live| Ok(live.metadata == copy.metadata)).await?;
        }
    }
    for source in &sources {
        if !copies.iter().any(|copy| seed_secrets::is_current(copy, source)) {
            let update = |copy: &mut Secret| {
                seed_secrets::update_copy(copy, source);
                Ok(())
            };
            client.object::<Secret>(source.name()).create_or_edit(&update).await?;
        }
    }
    Ok(Outcome::quiet("the copies are current"))
}

async fn shared_secrets(client: Client<'_>) -> Result<Vec<Secret>> {
    let mut secrets = client.list::<Secret>(Filter::Labels(ROLE_LABEL)).await?;
    secrets.retain(|secret| seed_secrets::is_shared(secret.label(ROLE_LABEL)));
    Ok(secrets)
}
