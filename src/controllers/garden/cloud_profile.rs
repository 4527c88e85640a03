//! Controller `cloudprofile`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, cloud_profile},
    resources::{
        Key,
        gardener::{
            Shoot,
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
        },
    },
};

/// Protects each CloudProfile, and keeps its status.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change::<CloudProfile>()
        .on_dropped_reference(Shoot::profile)
        .on_dropped_reference(|child: &NamespacedCloudProfile| Some(Key::cluster_scoped(&child.spec.parent.name)));
    for_each::<CloudProfile>(garden, triggers, |garden, key| cloud_profile::reconcile(garden, key).boxed())
}
