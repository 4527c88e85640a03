//! Controller `shootstate-finalizer`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, shoot_state_finalizer},
    resources::gardener::{Shoot, ShootState},
};

/// Protects the ShootState of each Shoot that moves. The two have the same key.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_change::<ShootState>().on_change_if::<Shoot>(|old, new| {
        let stage = |shoot: &Shoot| shoot.status.last_operation.map(|last| (last.r#type, last.state));
        stage(old) != stage(new)
    });
    for_each::<ShootState>(garden, triggers, |garden, key| shoot_state_finalizer::reconcile(garden, key).boxed())
}
