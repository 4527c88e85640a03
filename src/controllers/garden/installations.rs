//! Controller `controllerregistration`. Its keys are Seeds.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::{runner::Controller, triggers::Wake},
    landscape::Update,
    operations::garden::{Garden, installations},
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
    rules::garden::{installations::needs, secrets},
};

pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_own_if::<Seed>(|old, new| old.metadata != new.metadata || old.spec != new.spec)
        .on_naming(|it: &ControllerInstallation| Some(it.spec.seed_ref.key("")))
        .on_naming(|entry: &BackupEntry| Some(Key::cluster_scoped(&entry.spec.seed_name)))
        .on(|update: &Update<Shoot>| {
            let shoots = update.sides().filter(|_| update.is_news(|old, new| !needs::are_the_same(old, new)));
            shoots.flat_map(Shoot::seed_names).map(|seed| Wake::One(Key::cluster_scoped(seed))).collect::<Vec<_>>()
        })
        .on(|update: &Update<BackupBucket>| update.is_news(|old, new| old.spec != new.spec).then_some(Wake::All))
        .on(|update: &Update<Secret>| {
            let is_domain = update.sides().any(|secret| secrets::domain(&secret.metadata).is_some());
            (is_domain || update.key.namespace == GARDEN_NAMESPACE).then_some(Wake::All)
        })
        .on_any::<GardenConfigMap>(Wake::All)
        .on_any::<ControllerRegistration>(Wake::All)
        .on_any::<ControllerDeployment>(Wake::All)
        .on_any::<OldControllerDeployment>(Wake::All);
    of::<Seed>(garden, triggers, |garden, key| installations::reconcile(garden, key).boxed())
}
