//! Controller `event`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, event},
    resources::kubernetes::NonShootEvent,
};

/// Deletes each Event that is not about a Shoot when it is old.
///
/// It records no Events itself. Each failure to delete one would add another that it cannot delete.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_change::<NonShootEvent>();
    for_each::<NonShootEvent>(garden, triggers, |garden, key| event::reconcile(garden, key).boxed()).without_events()
}
