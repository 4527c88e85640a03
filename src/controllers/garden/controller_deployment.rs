//! Controller `controllerdeployment`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, controller_deployment},
    resources::gardener::installations::{ControllerDeployment, ControllerRegistration},
};

/// Protects each ControllerDeployment while a ControllerRegistration names it.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers =
        triggers(garden).on_change::<ControllerDeployment>().on_dropped_reference(ControllerRegistration::deployments);
    for_each::<ControllerDeployment>(garden, triggers, |garden, key| {
        controller_deployment::reconcile(garden, key).boxed()
    })
}
