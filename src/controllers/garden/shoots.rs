//! Controllers `shoot-status-label`, `shoot-retry` and `shoot-quota`.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::{
        runner::Controller,
        triggers::{Wake, those_in},
    },
    landscape::Update,
    operations::garden::{Garden, shoot_lifetime, shoot_retry, shoot_status},
    resources::gardener::{
        Shoot,
        bindings::{Binding, CredentialsBinding, Quota, SecretBinding},
    },
};

pub fn status_label(garden: &Arc<Garden>) -> Controller {
    of::<Shoot>(garden, triggers(garden).on_own::<Shoot>(), |garden, key| shoot_status::reconcile(garden, key).boxed())
}

pub fn retry(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_own_if::<Shoot>(|_, new| new.has_failed());
    of::<Shoot>(garden, triggers, |garden, key| shoot_retry::reconcile(garden, key).boxed())
}

pub fn lifetime(garden: &Arc<Garden>) -> Controller {
    fn users_of<B: Binding>(garden: &Garden) -> impl Fn(&Update<B>) -> Vec<Wake> + use<B> {
        let shoots = garden.cluster().cache::<Shoot>();
        move |update| those_in(&shoots, &update.key.namespace, |shoot| B::name_in(shoot) == update.key.name)
    }
    let triggers = triggers(garden)
        .on_own::<Shoot>()
        .on(users_of::<SecretBinding>(garden))
        .on(users_of::<CredentialsBinding>(garden))
        .on(|update: &Update<Quota>| update.is_news(|old, new| old.spec != new.spec).then_some(Wake::All));
    of::<Shoot>(garden, triggers, |garden, key| shoot_lifetime::reconcile(garden, key).boxed())
}
