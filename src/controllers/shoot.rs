//! Controllers `shoot` and `shoot-care`. Their keys are Shoots, but for the queue that keeps the seed's Lease.

use std::sync::Arc;

use futures::FutureExt;

use super::{
    Scope,
    runner::Controller,
    triggers::{Triggers, Wake},
};
use crate::{
    landscape::Update,
    operations::shoot::{SeedAgent, care, heartbeat},
    resources::{
        Key,
        gardener::{Seed, Shoot, installations::ControllerRegistration, project::Project},
    },
};

/// A Shoot of this seed wakes itself when it comes or goes, and when `is_news` holds.
fn on_shoots_if(scope: &Scope, is_news: fn(&Shoot, &Shoot) -> bool) -> Triggers {
    let is_here = scope.hosts();
    Triggers::within(scope.garden()).on_hand_over(scope).reading::<ControllerRegistration>().on(
        move |update: &Update<Shoot>| {
            (update.sides().any(&is_here) && update.is_news(is_news)).then(|| Wake::One(update.key.clone()))
        },
    )
}

pub fn controller(scope: &Arc<Scope>) -> Controller {
    let own = scope.seed_name.clone();
    // Our own status writes must not start the next pass.
    let triggers = on_shoots_if(scope, |old, new| old.metadata != new.metadata || old.seed_name() != new.seed_name())
        .reading::<Project>()
        .on(move |update: &Update<Seed>| {
            let is_own = update.key.name == own && update.is_news(|old, new| old.metadata != new.metadata);
            // Any Seed may be the one that a Shoot cannot move to yet.
            Some(if is_own { Wake::All } else { Wake::Troubled })
        });
    let agent = Arc::new(SeedAgent::new(&scope.context, &scope.seed_name, &scope.seed));
    Controller::new(scope.garden(), scope.hosts(), triggers, &agent, |agent, key| agent.reconcile(key).boxed())
}

pub fn lease(scope: &Arc<Scope>) -> Controller {
    let (name, key) = (scope.seed_name.clone(), Key::cluster_scoped(&scope.seed_name));
    let triggers = Triggers::within(scope.garden())
        .on_hand_over(scope)
        .on(move |update: &Update<Seed>| (update.key == key).then(|| Wake::One(key.clone())));
    Controller::new(
        scope.garden(),
        move |seed: &Seed| seed.metadata.name == name,
        triggers,
        scope,
        |scope, key| heartbeat::beat(&scope.context, &scope.seed, key).boxed(),
    )
}

pub fn care(scope: &Arc<Scope>) -> Controller {
    Controller::new(scope.garden(), scope.hosts(), on_shoots_if(scope, care::is_news), scope, |scope, key| {
        care::check(&scope.context, &scope.seed_name, &scope.seed, key).boxed()
    })
}
