//! Controller `controllerregistration`: one queue each for the installations of Seeds and of self-hosted Shoots, and
//! one for each kind that installations refer to.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Triggers, Wake},
    landscape::Update,
    operations::garden::{
        Garden,
        controller_registration::{Installer, finalizers, installations},
    },
    resources::{
        Key,
        gardener::{
            GARDEN_NAMESPACE, Seed, Shoot,
            installations::{
                ControllerDeployment, ControllerInstallation, ControllerRegistration, FINALIZER,
                OldControllerDeployment,
            },
            seed::{BackupBucket, BackupEntry},
            self_hosted::{self, GardenShoot},
        },
        kubernetes::{GardenConfigMap, Secret},
    },
    rules::garden::{controller_registration::needs, secrets},
};

/// Keeps the installations of each Seed.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let installer = Installer::new(garden);
    let triggers = on_sources(&installer, |seed| Some(Wake::One(Key::cluster_scoped(seed))))
        .on_reference(|installation: &ControllerInstallation| {
            installation.shoot().is_none().then(|| installation.seed())
        })
        .on(|update: &Update<GardenShoot>| {
            let has_come_or_gone = update.differs_by(|_, _| false) && update.sides().any(GardenShoot::is_self_hosted);
            has_come_or_gone.then(|| Wake::One(Key::cluster_scoped(&update.key.name)))
        });
    Controller::new(
        garden.cluster(),
        |_: &Seed| true,
        triggers,
        &installer,
        |installer, key| installations::reconcile_seed(installer, key).boxed(),
    )
}

/// Keeps the installations of each self-hosted Shoot, which also serve the Seed of the same name.
pub fn self_hosted_shoots(garden: &Arc<Garden>) -> Controller {
    let installer = Installer::new(garden);
    let shoots = garden.cluster().cache::<GardenShoot>();
    let wake_shoot_of_seed = move |seed: &str| {
        let key = self_hosted::shoot_of(seed);
        let shoot = shoots.last_known().ok()?.get(&key).ok()??;
        shoot.is_self_hosted().then_some(Wake::One(key))
    };
    let triggers = on_sources(&installer, wake_shoot_of_seed)
        .on_reference(ControllerInstallation::shoot)
        .on_reference(BackupEntry::shoot)
        .on(|update: &Update<GardenShoot>| {
            let has_changed = update.differs_by(|old, new| old.metadata != new.metadata || old.spec != new.spec);
            (has_changed && update.sides().any(GardenShoot::is_self_hosted)).then(|| Wake::One(update.key.clone()))
        });
    Controller::new(garden.cluster(), GardenShoot::is_self_hosted, triggers, &installer, |installer, key| {
        installations::reconcile_shoot(installer, key).boxed()
    })
}

/// The triggers for what installations are made from. `wake_for_seed` answers a change that concerns only one Seed.
fn on_sources(
    installer: &Arc<Installer>,
    wake_for_seed: impl Fn(&str) -> Option<Wake> + Clone + Send + Sync + 'static,
) -> Triggers {
    let (for_seed, for_entry, for_shoot) = (wake_for_seed.clone(), wake_for_seed.clone(), wake_for_seed);
    let forgetful = Arc::clone(installer);
    triggers(installer.garden())
        .on(move |update: &Update<Seed>| update.differs_by(seed_differs).then(|| for_seed(&update.key.name)).flatten())
        .on(move |update: &Update<BackupEntry>| {
            update.sides().filter_map(|entry| for_entry(&entry.spec.seed_name)).collect::<Vec<_>>()
        })
        .on(move |update: &Update<Shoot>| {
            if !update.differs_by(needs::may_differ) {
                return Vec::new();
            }
            update.sides().flat_map(Shoot::seed_names).filter_map(&for_shoot).collect()
        })
        .on(move |update: &Update<ControllerInstallation>| {
            if update.new.is_none() {
                forgetful.forget(&update.key);
            }
            None
        })
        .on(|update: &Update<BackupBucket>| update.differs_by(|old, new| old.spec != new.spec).then_some(Wake::All))
        .on(wake_all_for_secret)
        .on_any::<GardenConfigMap>(Wake::All)
        .on_any::<ControllerRegistration>(Wake::All)
        .on_any::<ControllerDeployment>(Wake::All)
        .on_any::<OldControllerDeployment>(Wake::All)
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

/// Keeps each Shoot while it has installations.
pub fn shoot_finalizer(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change_if::<Shoot>(|_, new| new.metadata.is_deleting() || !new.metadata.has_finalizer(FINALIZER))
        .on_dropped_reference(ControllerInstallation::shoot);
    for_each::<Shoot>(garden, triggers, |garden, key| finalizers::reconcile_shoot(garden, key).boxed())
}

fn seed_differs(old: &Seed, new: &Seed) -> bool {
    old.metadata != new.metadata || old.metadata_hash != new.metadata_hash || old.spec != new.spec
}

/// A domain's Secret needs a DNS extension, and a ControllerDeployment can name any Secret in namespace `garden`.
fn wake_all_for_secret(update: &Update<Secret>) -> Option<Wake> {
    let is_domain = update.sides().any(|secret| secrets::domain(&secret.metadata).is_some());
    (is_domain || update.key.namespace == GARDEN_NAMESPACE).then_some(Wake::All)
}
