//! Controller `namespacedcloudprofile`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    landscape::Update,
    operations::garden::{Garden, namespaced_cloud_profile},
    resources::gardener::{
        Shoot,
        cloud_profile::{CloudProfileRevision, NamespacedCloudProfile},
    },
};

/// Keeps the status of each NamespacedCloudProfile, and protects it.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        // A provider's webhook may change the status that was written, so a change of the status must wake nothing.
        .on_change_if::<NamespacedCloudProfile>(|old, new| old.metadata != new.metadata)
        .on(wake_children(garden))
        .on_dropped_reference(|shoot: &Shoot| shoot.profile().filter(|_| shoot.has_namespaced_profile()));
    for_each::<NamespacedCloudProfile>(garden, triggers, |garden, key| {
        namespaced_cloud_profile::reconcile(garden, key).boxed()
    })
}

/// A trigger by which any write to a CloudProfile wakes the profiles that extend it.
fn wake_children(garden: &Garden) -> impl Fn(&Update<CloudProfileRevision>) -> Vec<Wake> + use<> {
    let children = garden.cluster().cache::<NamespacedCloudProfile>();
    move |update| {
        let Ok(children) = children.last_known() else { return Vec::new() };
        children.referrers(&update.key).cloned().map(Wake::One).collect()
    }
}
