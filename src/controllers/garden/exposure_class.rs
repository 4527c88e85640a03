//! Controller `exposureclass`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, exposure_class},
    resources::gardener::{ExposureClass, Shoot},
};

/// Protects each ExposureClass while a Shoot names it.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_change::<ExposureClass>().on_dropped_reference(Shoot::exposure_class);
    for_each::<ExposureClass>(garden, triggers, |garden, key| exposure_class::reconcile(garden, key).boxed())
}
