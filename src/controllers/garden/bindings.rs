//! Controllers `secretbinding` and `credentialsbinding`.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::{
        runner::Controller,
        triggers::{Triggers, Wake},
    },
    landscape::Update,
    operations::garden::{Garden, bindings},
    resources::{
        Key, Object,
        gardener::{
            Shoot,
            bindings::{Binding, CredentialsBinding, InternalSecret, Quota, SecretBinding, WorkloadIdentity},
        },
        kubernetes::Secret,
    },
};

pub fn secret_bindings(garden: &Arc<Garden>) -> Controller {
    controller::<SecretBinding>(garden, triggers(garden))
}

pub fn credentials_bindings(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on(bindings_of::<CredentialsBinding, InternalSecret>(garden))
        .on(bindings_of::<CredentialsBinding, WorkloadIdentity>(garden));
    controller::<CredentialsBinding>(garden, triggers)
}

fn controller<B: Binding>(garden: &Arc<Garden>, triggers: Triggers) -> Controller {
    let triggers = triggers
        .on_own::<B>()
        .on(bindings_of::<B, Secret>(garden))
        .on(bindings_of::<B, Quota>(garden))
        .on_letting_go(|shoot: &Shoot| Some(Key::new(&shoot.metadata.namespace, B::name_in(shoot))));
    of::<B>(garden, triggers, |garden, key| bindings::reconcile::<B>(garden, key).boxed())
}

/// Finds the bindings that name a `K` whose marks may be off.
fn bindings_of<B: Binding, K: Object>(garden: &Garden) -> impl Fn(&Update<K>) -> Vec<Wake> + use<B, K> {
    let bindings = garden.cluster().cache::<B>();
    move |update| {
        if !update.is_news(|old, new| {
            (&old.meta().labels, &old.meta().finalizers) != (&new.meta().labels, &new.meta().finalizers)
        }) {
            return Vec::new();
        }
        bindings.last_known().iter().flat_map(|all| all.referrers(&update.key)).cloned().map(Wake::One).collect()
    }
}
