//! Controller `worker-state`. Its keys are Workers.

use std::sync::Arc;

use futures::FutureExt;

use super::{
    Scope,
    runner::Controller,
    triggers::{Triggers, Wake, those_in},
};
use crate::{
    error::Result,
    landscape::Update,
    operations::{
        Outcome,
        worker_state_sync::{self, Synced},
    },
    resources::{
        Key, Object,
        extensions::Worker,
        gardener::{Seed, Shoot},
        machines::{Machine, MachineDeployment, MachineSet},
    },
};

pub fn controller(scope: &Arc<Scope>) -> Controller {
    fn workers_beside<K: Object>(scope: &Scope) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
        let workers = scope.seed.cache::<Worker>();
        move |update| those_in(&workers, &update.key.namespace, |_| true)
    }
    let (workers, worker_type) = (scope.seed.cache::<Worker>(), scope.context.settings.worker_type.clone());
    let triggers = Triggers::within(&scope.seed)
        .on_own::<Worker>()
        .on(workers_beside::<MachineDeployment>(scope))
        .on(workers_beside::<MachineSet>(scope))
        .on(workers_beside::<Machine>(scope))
        .and_within(scope.garden())
        .on_hand_over(scope)
        .on_seed_object::<Seed>(scope)
        .on(move |update: &Update<Shoot>| {
            let namespaces = update.sides().filter_map(Shoot::owned_namespace);
            namespaces.flat_map(|namespace| those_in(&workers, namespace, |_| true)).collect::<Vec<_>>()
        });
    let is_ours = move |worker: &Worker| worker.spec.r#type == worker_type;
    Controller::new(&scope.seed, is_ours, triggers, scope, |scope, key| reconcile(scope, key).boxed())
}

async fn reconcile(scope: &Scope, key: &Key) -> Result<Outcome> {
    Ok(match worker_state_sync::sync(&scope.context, &scope.seed_name, key).await? {
        Synced::Skipped(reason) => Outcome::quiet(reason),
        Synced::Withheld(reason) => Outcome::warning("WorkerStateWithheld", reason),
        Synced::Current => Outcome::quiet("the state is current"),
        Synced::Written => Outcome::quiet("the state was written"),
    })
}
