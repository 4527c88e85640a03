//! Controller `seed-extensions`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, seed_extensions},
    resources::gardener::{Seed, installations::ControllerInstallation},
};

/// Sums up the installations of each Seed in its condition `ExtensionsReady`.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change::<Seed>()
        .on_reference(|installation: &ControllerInstallation| Some(installation.seed()));
    for_each::<Seed>(garden, triggers, |garden, key| seed_extensions::reconcile(garden, key).boxed())
}
