//! What controllers `secretbinding` and `credentialsbinding` share.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::for_each;
use crate::{
    controllers::{Controller, Triggers, Wake},
    landscape::Update,
    operations::garden::{Garden, bindings},
    resources::{
        View,
        gardener::{
            Shoot,
            bindings::{Binding, Quota},
        },
        kubernetes::Secret,
    },
    rules::garden::bindings::marks_differ,
};

/// The controller of the bindings of kind `B`, with the triggers that only this kind needs.
pub fn controller<B: Binding>(garden: &Arc<Garden>, triggers: Triggers) -> Controller {
    let triggers = triggers
        .on_change::<B>()
        .on(wake_bindings_of::<B, Secret>(garden))
        .on(wake_bindings_of::<B, Quota>(garden))
        .on_dropped_reference::<Shoot, _>(B::key_in);
    for_each::<B>(garden, triggers, |garden, key| bindings::reconcile::<B>(garden, key).boxed())
}

/// A trigger by which a `K` whose labels or finalizers have changed wakes the bindings that name it.
///
/// References have no kind, so a namesake of another kind wakes them too, for a reconcile that finds nothing to do.
pub fn wake_bindings_of<B: Binding, K: View>(garden: &Garden) -> impl Fn(&Update<K>) -> Vec<Wake> + use<B, K> {
    let bindings = garden.cluster().cache::<B>();
    move |update| {
        if !update.differs_by(|old, new| marks_differ(old.meta(), new.meta())) {
            return Vec::new();
        }
        bindings.last_known().iter().flat_map(|all| all.referrers(&update.key)).cloned().map(Wake::One).collect()
    }
}
