//! Controller `shoot-maintenance`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    operations::{garden::Garden, maintenance},
    resources::gardener::{
        Shoot,
        cloud_profile::{CloudProfile, NamespacedCloudProfile},
    },
    rules::maintenance::{schedule, withdraw_confirmation},
};

/// Maintains each Shoot in its window, or on request.
///
/// Other changes of a Shoot do not wake it, so that it keeps its random place in the window.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change_if::<Shoot>(|old, new| {
            (schedule::is_requested(new) && !schedule::is_requested(old))
                || withdraw_confirmation(new).is_some()
                || old.spec.maintenance.time_window != new.spec.maintenance.time_window
        })
        .on_any::<CloudProfile>(Wake::Unsettled)
        .on_any::<NamespacedCloudProfile>(Wake::Unsettled);
    for_each::<Shoot>(garden, triggers, |garden, key| maintenance::reconcile(garden, key).boxed())
}
