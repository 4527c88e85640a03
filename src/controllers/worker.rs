//! Controller `worker`. Its keys are Workers.

use std::sync::Arc;

use futures::FutureExt;

use super::{Controller, Scope, Triggers, Wake, wake_matching};
use crate::{
    landscape::Update,
    operations::worker,
    resources::{
        View,
        extensions::{ShootCluster, Worker},
        machines::{MachineDeployment, MachineSet},
    },
    rules::worker::predicates::{WorkerFilter, is_under_way},
};

/// Builds the controller for one seed.
pub fn controller(scope: &Arc<Scope>) -> Controller {
    let filter = scope.context.settings.workers.filter();
    let workers = scope.seed.cache::<Worker>();
    let triggers = Triggers::within(&scope.seed)
        .on(on_worker(filter.clone(), scope.context.is_shadow()))
        .on(move |update: &Update<ShootCluster>| wake_matching(&workers, &update.key.name, |_| true))
        .on(on_progress::<MachineDeployment>(scope))
        .on(on_progress::<MachineSet>(scope));
    let is_ours = move |worker: &Worker| filter.is_ours(worker);
    Controller::new(&scope.seed, is_ours, triggers, scope, |scope, key| {
        worker::reconcile(&scope.context, &scope.seed_name, key).boxed()
    })
}

/// A Worker wakes itself when it asks for an operation. A shadow compares it after every change.
fn on_worker(filter: WorkerFilter, is_shadow: bool) -> impl Fn(&Update<Worker>) -> Option<Wake> {
    move |update| {
        let is_due = |new: &Worker| filter.wakes(update.old.as_deref(), new);
        (is_shadow || update.new.as_deref().is_some_and(is_due)).then(|| Wake::One(update.key.clone()))
    }
}

/// MCM's progress only shortens the wait of an operation; it starts none.
fn on_progress<K: View>(scope: &Scope) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
    let workers = scope.seed.cache::<Worker>();
    let is_shadow = scope.context.is_shadow();
    move |update| wake_matching(&workers, &update.key.namespace, |worker| is_shadow || is_under_way(worker))
}
