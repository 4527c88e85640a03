//! Controller `rollout`. Its keys are Rollouts.

use std::sync::Arc;

use futures::FutureExt;

use super::{Controller, Triggers};
use crate::{
    operations::{Context, rollout},
    resources::{
        gardener::{
            Seed, Shoot,
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
        },
        kubermatic::Configuration,
        rollout::Rollout,
    },
};

/// Carries out each rollout. One that has not ended asks to be woken again, so its clusters need no triggers.
pub fn controller(context: &Arc<Context>) -> Controller {
    let garden = &context.landscape.garden;
    let triggers = Triggers::within(garden)
        .on_change::<Rollout>()
        .reading::<Shoot>()
        .reading::<Seed>()
        .reading::<CloudProfile>()
        .reading::<NamespacedCloudProfile>()
        .reading::<Configuration>();
    Controller::new(
        garden,
        |_: &Rollout| true,
        triggers,
        context,
        |context, key| rollout::reconcile(context, key).boxed(),
    )
}
