//! Controller `bastion`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    landscape::Update,
    operations::garden::{Garden, bastion},
    resources::gardener::{Shoot, bastion::Bastion},
    rules::garden::bastion::shoot_differs,
};

/// Deletes each Bastion when its time is up, or when its Shoot goes or moves.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_change::<Bastion>().on(wake_bastions_of_shoot(garden));
    for_each::<Bastion>(garden, triggers, |garden, key| bastion::reconcile(garden, key).boxed())
}

fn wake_bastions_of_shoot(garden: &Garden) -> impl Fn(&Update<Shoot>) -> Vec<Wake> + use<> {
    let bastions = garden.cluster().cache::<Bastion>();
    move |update| {
        if !update.differs_by(shoot_differs) {
            return Vec::new();
        }
        bastions.last_known().iter().flat_map(|all| all.referrers(&update.key)).cloned().map(Wake::One).collect()
    }
}
