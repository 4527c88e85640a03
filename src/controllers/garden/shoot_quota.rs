//! Controller `shoot-quota`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake, wake_matching},
    landscape::Update,
    operations::garden::{Garden, shoot_quota},
    resources::gardener::{
        Shoot,
        bindings::{Binding, CredentialsBinding, Quota, SecretBinding},
    },
    rules::garden::confirmation,
};

/// Dates each Shoot whose Quota has a lifetime, and deletes it on that date.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change_if::<Shoot>(|old, new| !confirmation::is_own_change(&old.metadata, &new.metadata))
        .on(wake_shoots_of_binding::<SecretBinding>(garden))
        .on(wake_shoots_of_binding::<CredentialsBinding>(garden))
        .on(|update: &Update<Quota>| update.differs_by(|old, new| old.spec != new.spec).then_some(Wake::All));
    for_each::<Shoot>(garden, triggers, |garden, key| shoot_quota::reconcile(garden, key).boxed())
}

fn wake_shoots_of_binding<B: Binding>(garden: &Garden) -> impl Fn(&Update<B>) -> Vec<Wake> + use<B> {
    let shoots = garden.cluster().cache::<Shoot>();
    move |update| wake_matching(&shoots, &update.key.namespace, |shoot: &Shoot| B::name_in(shoot) == update.key.name)
}
