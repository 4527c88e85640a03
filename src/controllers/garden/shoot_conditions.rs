//! Controller `shoot-conditions`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    landscape::Update,
    operations::garden::{Garden, shoot_conditions},
    resources::{
        Key, View,
        gardener::{GARDEN_NAMESPACE, Seed, Shoot, seed_host::SeedHost},
    },
};

/// Shows the conditions of each managed Seed on its Shoot.
///
/// A change of a Shoot does not wake it, so that it never fights with another writer of the Shoot's conditions.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change_if::<Shoot>(|_, _| false)
        .on_reference(SeedHost::references)
        .on(wake_shoot_of_seed(garden));
    for_each::<Shoot>(garden, triggers, |garden, key| shoot_conditions::reconcile(garden, key).boxed())
}

/// A trigger by which a change of a Seed's conditions wakes the Shoot that it runs on.
fn wake_shoot_of_seed(garden: &Garden) -> impl Fn(&Update<Seed>) -> Vec<Wake> + use<> {
    let hosts = garden.cluster().cache::<SeedHost>();
    move |update| {
        if !update.differs_by(|old, new| old.status.conditions != new.status.conditions) {
            return Vec::new();
        }
        let host = hosts.last_known().and_then(|hosts| hosts.get(&Key::new(GARDEN_NAMESPACE, &update.key.name)));
        host.ok().flatten().iter().flat_map(|host| host.references()).map(Wake::One).collect()
    }
}
