//! Controller `shoot-migration`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    landscape::Update,
    operations::garden::{Garden, shoot_migration},
    resources::gardener::{Seed, Shoot, conditions::Status},
    rules::garden::shoot_migration::{Step, constraint, step},
};

/// Tells the gardenlet of each Shoot that is to move whether the destination is ready.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change_if::<Shoot>(|old, new| {
            old.spec.seed_name != new.spec.seed_name || step(new) == Step::Remove || awaits_permission(new)
        })
        .on(wake_waiting_shoots(garden));
    for_each::<Shoot>(garden, triggers, |garden, key| shoot_migration::reconcile(garden, key).boxed())
}

fn awaits_permission(shoot: &Shoot) -> bool {
    step(shoot) == Step::Judge && constraint(shoot) != Some(Status::True)
}

/// A trigger by which a Seed wakes the Shoots that wait to move to it or away from it.
fn wake_waiting_shoots(garden: &Garden) -> impl Fn(&Update<Seed>) -> Vec<Wake> + use<> {
    let shoots = garden.cluster().cache::<Shoot>();
    move |update| {
        let Ok(shoots) = shoots.last_known() else { return Vec::new() };
        let waits = |key: &&_| matches!(shoots.get(key), Ok(Some(shoot)) if awaits_permission(&shoot));
        shoots.referrers(&update.key).filter(waits).cloned().map(Wake::One).collect()
    }
}
