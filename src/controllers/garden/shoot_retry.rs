//! Controller `shoot-retry`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, shoot_retry},
    resources::gardener::Shoot,
};

/// Retries each Shoot that has failed on its provider's rate limit.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_change_if::<Shoot>(|_, new| new.has_failed());
    for_each::<Shoot>(garden, triggers, |garden, key| shoot_retry::reconcile(garden, key).boxed())
}
