//! Controllers `shoot-reference`, `seed-reference` and `controllerdeployment-reference`.
//!
//! Each has one queue for its referrers, and one for each kind of target that those can name.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::triggers;
use crate::{
    controllers::{Controller, Triggers, Wake, wake_matching},
    landscape::Update,
    operations::garden::{Garden, reference},
    resources::{
        Key, View,
        gardener::{Seed, Shoot, bindings::WorkloadIdentity, installations::ControllerDeployment, referrers::Referrer},
        kubernetes::{ConfigMap, Secret},
    },
    rules::garden::reference::{FINALIZER, is_concerned, protection_differs, referrer_differs},
};

/// Protects each Shoot or Seed, and what it names.
pub fn referrers_with_identities<R: Referrer>(garden: &Arc<Garden>) -> Controller {
    referrers_with::<R>(garden, triggers(garden).on(wake_referrers::<R, WorkloadIdentity>(garden)))
}

/// The same for a kind that cannot name WorkloadIdentities.
pub fn referrers<R: Referrer>(garden: &Arc<Garden>) -> Controller {
    referrers_with::<R>(garden, triggers(garden))
}

fn referrers_with<R: Referrer>(garden: &Arc<Garden>, triggers: Triggers) -> Controller {
    let triggers = triggers
        .on_change_if::<R>(referrer_differs)
        .on(wake_referrers::<R, Secret>(garden))
        .on(wake_referrers::<R, ConfigMap>(garden))
        .reading::<Shoot>()
        .reading::<Seed>()
        .reading::<ControllerDeployment>();
    Controller::new(
        garden.cluster(),
        |referrer: &R| is_concerned(referrer),
        triggers,
        garden,
        |garden, key| reference::reconcile_referrer::<R>(garden, key).boxed(),
    )
}

/// Releases each `T` that an `R` could name, when no referrer of any kind needs it.
pub fn targets<R: Referrer, T: View>(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on(wake_held::<R, T>)
        .on_dropped_reference(named_in_reach::<R, T, Shoot>)
        .on_dropped_reference(named_in_reach::<R, T, Seed>)
        .on_dropped_reference(named_in_reach::<R, T, ControllerDeployment>);
    Controller::new(garden.cluster(), is_held::<R, T>, triggers, garden, |garden, key| {
        reference::reconcile_target::<T>(garden, key).boxed()
    })
}

/// Whether a target has the finalizer, and is where an `R` could name it.
fn is_held<R: Referrer, T: View>(target: &T) -> bool {
    target.meta().has_finalizer(FINALIZER) && R::reaches(&target.meta().namespace)
}

fn wake_held<R: Referrer, T: View>(update: &Update<T>) -> Option<Wake> {
    let is_relevant = update.sides().any(is_held::<R, T>) && differs(update);
    is_relevant.then(|| Wake::One(update.key.clone()))
}

/// The `T`s that `referrer` names, if they are where an `R` could name them too.
fn named_in_reach<R: Referrer, T: View, Any: Referrer>(referrer: &Any) -> Vec<Key> {
    if R::reaches(referrer.home()) { referrer.named::<T>() } else { Vec::new() }
}

/// A trigger by which a `T` that comes, goes or loses its finalizer wakes the `R`s that name it.
fn wake_referrers<R: Referrer, T: View>(garden: &Garden) -> impl Fn(&Update<T>) -> Vec<Wake> + use<R, T> {
    let referrers = garden.cluster().cache::<R>();
    move |update| {
        let target = &update.key;
        if !R::reaches(&target.namespace) || !differs(update) {
            return Vec::new();
        }
        let namespace = if R::KIND.namespaced { target.namespace.as_str() } else { "" };
        wake_matching(&referrers, namespace, |referrer: &R| referrer.named::<T>().contains(target))
    }
}

fn differs<T: View>(update: &Update<T>) -> bool {
    update.differs_by(|old, new| protection_differs(old.meta(), new.meta()))
}
