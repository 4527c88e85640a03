//! Controller `shoot-hibernation`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::{garden::Garden, hibernation},
    resources::gardener::Shoot,
};

/// Hibernates and wakes each Shoot on its schedules.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_change_if::<Shoot>(|old, new| {
        old.spec.hibernation != new.spec.hibernation
            || old.has_failed() != new.has_failed()
            || old.metadata.generation != new.metadata.generation
    });
    for_each::<Shoot>(garden, triggers, |garden, key| hibernation::reconcile(garden, key).boxed())
}
