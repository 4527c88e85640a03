//! Controller `shoot-status-label`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, shoot_status_label},
    resources::gardener::Shoot,
};

/// Labels each Shoot with its health.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_change::<Shoot>();
    for_each::<Shoot>(garden, triggers, |garden, key| shoot_status_label::reconcile(garden, key).boxed())
}
