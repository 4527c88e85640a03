//! Controller `shoot-hibernation`.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::runner::Controller,
    operations::{garden::Garden, hibernation},
    resources::gardener::Shoot,
};

pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_own_if::<Shoot>(|old, new| {
        old.spec.hibernation != new.spec.hibernation
            || old.has_failed() != new.has_failed()
            || old.metadata.generation != new.metadata.generation
    });
    of::<Shoot>(garden, triggers, |garden, key| hibernation::reconcile(garden, key).boxed())
}
