//! Controllers `cloudprofile` and `quota`, and the finalizers of `controllerregistration`.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::runner::Controller,
    operations::garden::{Garden, protection},
    resources::{
        Key,
        gardener::{
            Seed, Shoot,
            bindings::{Binding, CredentialsBinding, Quota, SecretBinding},
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
            installations::{ControllerInstallation, ControllerRegistration},
        },
    },
};

pub fn cloud_profiles(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_own::<CloudProfile>()
        .on_letting_go(Shoot::profile)
        .on_letting_go(|child: &NamespacedCloudProfile| Some(Key::cluster_scoped(&child.spec.parent.name)));
    of::<CloudProfile>(garden, triggers, |garden, key| protection::cloud_profile(garden, key).boxed())
}

pub fn quotas(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_own::<Quota>()
        .on_letting_go(SecretBinding::quotas)
        .on_letting_go(CredentialsBinding::quotas);
    of::<Quota>(garden, triggers, |garden, key| protection::quota(garden, key).boxed())
}

pub fn registrations(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_own::<ControllerRegistration>()
        .on_letting_go(|it: &ControllerInstallation| Some(it.spec.registration_ref.key("")));
    of::<ControllerRegistration>(garden, triggers, |garden, key| protection::registration(garden, key).boxed())
}

pub fn seeds(garden: &Arc<Garden>) -> Controller {
    let triggers =
        triggers(garden).on_own::<Seed>().on_letting_go(|it: &ControllerInstallation| Some(it.spec.seed_ref.key("")));
    of::<Seed>(garden, triggers, |garden, key| protection::seed(garden, key).boxed())
}

pub fn shoots(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_own_if::<Shoot>(|_, new| new.metadata.is_deleting())
        .on_letting_go(|it: &ControllerInstallation| it.spec.shoot_ref.as_ref().map(|shoot| shoot.key("")));
    let is_deleting = |shoot: &Shoot| shoot.metadata.is_deleting();
    Controller::new(garden.cluster(), is_deleting, triggers, garden, |garden, key| {
        protection::shoot(garden, key).boxed()
    })
}
