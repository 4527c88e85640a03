//! Controller `shoot-maintenance`.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::{runner::Controller, triggers::Wake},
    operations::{garden::Garden, maintenance},
    resources::gardener::{
        Shoot,
        cloud_profile::{CloudProfile, NamespacedCloudProfile},
    },
    rules::maintenance::schedule,
};

/// Other changes of a Shoot do not wake it, so that it keeps its random place in the window.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_own_if::<Shoot>(|old, new| {
            (schedule::is_requested(new) && !schedule::is_requested(old))
                || old.spec.maintenance.time_window != new.spec.maintenance.time_window
        })
        .on_any::<CloudProfile>(Wake::Troubled)
        .on_any::<NamespacedCloudProfile>(Wake::Troubled);
    of::<Shoot>(garden, triggers, |garden, key| maintenance::reconcile(garden, key).boxed())
}
