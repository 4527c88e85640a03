//! Controller `controllerregistration`: one queue for the installations, and one for each kind that they refer to.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    landscape::Update,
    operations::garden::{
        Garden,
        controller_registration::{finalizers, installations},
    },
    resources::{
        Key,
        gardener::{
            GARDEN_NAMESPACE, Seed, Shoot,
            installations::{
                ControllerDeployment, ControllerInstallation, ControllerRegistration, OldControllerDeployment,
            },
            seed::{BackupBucket, BackupEntry},
        },
        kubernetes::{GardenConfigMap, Secret},
    },
    rules::garden::{controller_registration::needs, secrets},
};

/// Keeps the installations of each Seed.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change_if::<Seed>(|old, new| old.metadata != new.metadata || old.spec != new.spec)
        .on_reference(|installation: &ControllerInstallation| Some(installation.seed()))
        .on_reference(|entry: &BackupEntry| Some(Key::cluster_scoped(&entry.spec.seed_name)))
        .on(wake_seeds_of_shoot)
        .on(|update: &Update<BackupBucket>| update.differs_by(|old, new| old.spec != new.spec).then_some(Wake::All))
        .on(wake_all_for_secret)
        .on_any::<GardenConfigMap>(Wake::All)
        .on_any::<ControllerRegistration>(Wake::All)
        .on_any::<ControllerDeployment>(Wake::All)
        .on_any::<OldControllerDeployment>(Wake::All);
    for_each::<Seed>(garden, triggers, |garden, key| installations::reconcile(garden, key).boxed())
}

/// Keeps each ControllerRegistration while it is installed anywhere.
pub fn registration_finalizer(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change::<ControllerRegistration>()
        .on_dropped_reference(|installation: &ControllerInstallation| Some(installation.registration()));
    for_each::<ControllerRegistration>(garden, triggers, |garden, key| {
        finalizers::reconcile_registration(garden, key).boxed()
    })
}

/// Keeps each Seed while it has installations.
pub fn seed_finalizer(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change::<Seed>()
        .on_dropped_reference(|installation: &ControllerInstallation| Some(installation.seed()));
    for_each::<Seed>(garden, triggers, |garden, key| finalizers::reconcile_seed(garden, key).boxed())
}

/// Releases the Shoots that are being deleted, once they have no installations.
pub fn shoot_finalizer(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change_if::<Shoot>(|_, new| new.metadata.is_deleting())
        .on_dropped_reference(ControllerInstallation::shoot);
    let is_deleting = |shoot: &Shoot| shoot.metadata.is_deleting();
    Controller::new(garden.cluster(), is_deleting, triggers, garden, |garden, key| {
        finalizers::reconcile_shoot(garden, key).boxed()
    })
}

fn wake_seeds_of_shoot(update: &Update<Shoot>) -> Vec<Wake> {
    if !update.differs_by(needs::may_differ) {
        return Vec::new();
    }
    update.sides().flat_map(Shoot::seed_names).map(|seed| Wake::One(Key::cluster_scoped(seed))).collect()
}

/// A domain's Secret needs a DNS extension, and a ControllerDeployment can name any Secret in namespace `garden`.
fn wake_all_for_secret(update: &Update<Secret>) -> Option<Wake> {
    let is_domain = update.sides().any(|secret| secrets::domain(&secret.metadata).is_some());
    (is_domain || update.key.namespace == GARDEN_NAMESPACE).then_some(Wake::All)
}
