//! Controller `plant`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, wake_matching},
    landscape::Update,
    operations::garden::{Garden, plant},
    resources::{gardener::plant::Plant, kubernetes::Secret},
};

/// Probes the cluster of each Plant, at intervals and whenever its Secret changes.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let plants = garden.cluster().cache::<Plant>();
    let wake_plants_of_secret = move |update: &Update<Secret>| {
        wake_matching(&plants, &update.key.namespace, |plant: &Plant| plant.secret() == update.key)
    };
    let triggers =
        triggers(garden).on_change_if::<Plant>(|old, new| old.metadata != new.metadata).on(wake_plants_of_secret);
    for_each::<Plant>(garden, triggers, |garden, key| plant::reconcile(garden, key).boxed())
}
