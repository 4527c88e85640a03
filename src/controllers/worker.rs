//! Controller `worker`. Its keys are Workers.

use std::sync::Arc;

use futures::FutureExt;

use super::{
    Scope,
    runner::Controller,
    triggers::{Triggers, Wake, those_in},
};
use crate::{
    landscape::Update,
    operations::worker,
    resources::{
        Object,
        extensions::{ShootCluster, Worker},
        machines::{MachineDeployment, MachineSet},
    },
    rules::worker::{adoption, predicates::is_under_way},
};

pub fn controller(scope: &Arc<Scope>) -> Controller {
    /// MCM's progress only shortens the wait of an operation; it starts none.
    fn waiting_beside<K: Object>(scope: &Scope) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
        let (workers, is_shadow) = (scope.seed.cache::<Worker>(), scope.context.is_shadow());
        move |update| those_in(&workers, &update.key.namespace, |worker| is_shadow || is_under_way(worker))
    }
    let (rules, workers) = (scope.context.settings.worker_predicates(), scope.seed.cache::<Worker>());
    let (filter, is_shadow) = (rules.clone(), scope.context.is_shadow());
    let triggers = Triggers::within(&scope.seed)
        .on(move |update: &Update<Worker>| is_shadow.then(|| Wake::One(update.key.clone())))
        .on(move |update: &Update<Worker>| {
            let new = update.new.as_deref()?;
            let old = update.old.as_deref().filter(|old| old.metadata.uid == new.metadata.uid);
            // These are how an operator lifts a refusal or a predicate.
            let marks = |worker: &Worker| (adoption::is_adopted(worker), worker.metadata.labels.clone());
            let is_released = old.is_some_and(|old| marks(old) != marks(new)) && filter.admits(None, new);
            (filter.admits(old, new) || is_released).then(|| Wake::One(update.key.clone()))
        })
        .on(move |update: &Update<ShootCluster>| those_in(&workers, &update.key.name, |_| true))
        .on(waiting_beside::<MachineDeployment>(scope))
        .on(waiting_beside::<MachineSet>(scope));
    let is_ours = move |worker: &Worker| rules.is_ours(worker);
    Controller::new(&scope.seed, is_ours, triggers, scope, |scope, key| {
        worker::reconcile(&scope.context, &scope.seed_name, key).boxed()
    })
}
