//! Controller `seed-secrets`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    landscape::Update,
    operations::garden::{Garden, seed_secrets},
    resources::{
        gardener::{GARDEN_NAMESPACE, ROLE_LABEL, Seed, seed::owner_of},
        kubernetes::{Namespace, Secret},
    },
    rules::garden::seed_secrets::is_shared,
};

/// Keeps each Seed's namespace in the garden, and the copies of shared Secrets in it.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change_if::<Seed>(|old, new| old.metadata.uid != new.metadata.uid)
        .on_reference(|namespace: &Namespace| owner_of(&namespace.metadata.name))
        .on(wake_seeds_of_secret);
    for_each::<Seed>(garden, triggers, |garden, key| seed_secrets::reconcile(garden, key).boxed())
}

/// An original concerns every Seed, and a copy only its own.
fn wake_seeds_of_secret(update: &Update<Secret>) -> Option<Wake> {
    if !update.sides().any(|secret| is_shared(secret.metadata.labels.get(ROLE_LABEL))) {
        return None;
    }
    match update.key.namespace.as_str() {
        GARDEN_NAMESPACE => Some(Wake::All),
        other => owner_of(other).map(Wake::One),
    }
}
