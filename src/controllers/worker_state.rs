//! Controller `worker-state`. Its keys are Workers.

use std::sync::Arc;

use futures::FutureExt;

use super::{Controller, Scope, Triggers, Wake, wake_matching};
use crate::{
    error::Result,
    landscape::Update,
    operations::{
        Outcome,
        worker_state_sync::{self, Synced},
    },
    resources::{
        Key, View,
        extensions::Worker,
        gardener::{Seed, Shoot},
        machines::{Machine, MachineDeployment, MachineSet},
    },
    rules::{backup::changes::machine_identity, worker_state::Objection},
};

/// The reasons of this controller's Events.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
enum Reason {
    WorkerStateWithheld,
}

/// Builds the controller for one seed.
pub fn controller(scope: &Arc<Scope>) -> Controller {
    let workers = scope.seed.cache::<Worker>();
    let triggers = Triggers::within(&scope.seed)
        .on_change::<Worker>()
        .on(workers_beside(scope, has_other_metadata::<MachineDeployment>))
        .on(workers_beside(scope, has_other_metadata::<MachineSet>))
        .on(workers_beside::<Machine>(scope, |old, new| {
            has_other_metadata(old, new) || machine_identity(old) != machine_identity(new)
        }))
        .and_within(scope.garden())
        .on_hand_over(scope)
        .on_seed_object::<Seed>(scope)
        .on(move |update: &Update<Shoot>| {
            let namespaces = update.sides().filter_map(Shoot::owned_namespace);
            namespaces.flat_map(|namespace| wake_matching(&workers, namespace, |_| true)).collect::<Vec<_>>()
        });
    let types = scope.context.settings.workers.filter().types;
    let is_ours = move |worker: &Worker| types.contains(&worker.spec.r#type);
    Controller::new(&scope.seed, is_ours, triggers, scope, |scope, key| reconcile(scope, key).boxed())
}

/// A `K` wakes the Workers in its namespace when it comes or goes, and when `is_relevant` holds for its two states.
fn workers_beside<K: View>(
    scope: &Scope,
    is_relevant: fn(&K, &K) -> bool,
) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
    let workers = scope.seed.cache::<Worker>();
    move |update| {
        if !update.differs_by(is_relevant) {
            return Vec::new();
        }
        wake_matching(&workers, &update.key.namespace, |_| true)
    }
}

/// The state holds metadata and specs, whose changes show in the generation. MCM's progress reports are no part of it.
fn has_other_metadata<K: View>(old: &K, new: &K) -> bool {
    old.meta() != new.meta()
}

async fn reconcile(scope: &Scope, key: &Key) -> Result<Outcome> {
    Ok(match worker_state_sync::sync(&scope.context, &scope.seed_name, key).await? {
        Synced::Withheld(Objection::Skip(reason)) => Outcome::quiet(reason.to_string()),
        Synced::Withheld(Objection::Harm(harm)) => Outcome::warning(Reason::WorkerStateWithheld, harm),
        Synced::Current => Outcome::quiet("the state is current"),
        Synced::Written => Outcome::quiet("the state was written"),
    })
}
