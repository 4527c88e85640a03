//! Controller `shoot-state`. Its keys are Shoots.

use std::sync::Arc;

use futures::FutureExt;

use super::{
    Scope,
    runner::Controller,
    triggers::{Triggers, Wake},
};
use crate::{
    error::Result,
    landscape::Update,
    operations::{
        Outcome,
        backup::{self, Periodic},
    },
    resources::{
        Key,
        gardener::{ManagedSeed, Shoot, ShootState},
    },
    rules::backup::schedule,
};

pub fn controller(scope: &Arc<Scope>) -> Controller {
    let (shoots, is_here) = (scope.garden().cache::<Shoot>(), scope.hosts());
    let triggers =
        Triggers::within(scope.garden()).on_shoots(scope).on_hand_over(scope).on_seed_object::<ManagedSeed>(scope).on(
            move |update: &Update<ShootState>| {
                let shoot = shoots.last_known().ok()?.get(&update.key).ok()??;
                is_here(&shoot).then(|| Wake::One(update.key.clone()))
            },
        );
    Controller::new(scope.garden(), scope.hosts(), triggers, scope, |scope, key| reconcile(scope, key).boxed())
}

async fn reconcile(scope: &Scope, key: &Key) -> Result<Outcome> {
    let period = scope.context.settings.backup_period;
    let (outcome, left) = match backup::take_if_due(&scope.context, &scope.seed_name, key).await? {
        Periodic::Skipped(reason) => return Ok(Outcome::quiet(reason)),
        Periodic::DueIn(left) => (Outcome::quiet("the backup is not due"), left),
        Periodic::Taken(backup) => match backup.summary.warning {
            Some(warning) => (Outcome::warning("GardenletTooOld", warning), period),
            None => (Outcome::quiet("the backup was taken"), period),
        },
    };
    Ok(outcome.again_after(schedule::jittered(left, period, fastrand::f64())))
}
