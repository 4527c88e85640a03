//! Controller `worker-state`. Its keys are Workers.

use super::{
    Scope,
    runner::{Controller, Outcome},
    triggers::{Triggers, Wake},
};
use crate::{
    error::Result,
    landscape::Update,
    operations::{
        events::Subject,
        worker_state_sync::{self, Synced},
    },
    resources::{
        Key, Object,
        extensions::Worker,
        gardener::{Seed, Shoot},
        machines::{Machine, MachineDeployment, MachineSet},
    },
};

pub struct WorkerState;

impl Controller for WorkerState {
    const NAME: &'static str = "worker-state";

    fn watch(scope: &Scope, triggers: &mut Triggers) {
        fn on_machine_objects<K: Object>(scope: &Scope, triggers: &mut Triggers) {
            let workers_in = workers_in(scope);
            triggers.on(&scope.seed, move |update: &Update<K>| workers_in(&update.key.namespace));
        }
        triggers.on(&scope.seed, |update: &Update<Worker>| Some(Wake::One(update.key.clone())));
        on_machine_objects::<MachineDeployment>(scope, triggers);
        on_machine_objects::<MachineSet>(scope, triggers);
        on_machine_objects::<Machine>(scope, triggers);
        triggers.on_hand_over(scope);
        triggers.on_seed_object::<Seed>(scope);
        let workers_in = workers_in(scope);
        triggers.on(scope.garden(), move |update: &Update<Shoot>| {
            update.sides().filter_map(Shoot::control_plane_namespace).flat_map(&workers_in).collect::<Vec<_>>()
        });
    }

    fn keys(scope: &Scope) -> Result<Vec<Key>> {
        let worker_type = &scope.context.settings.worker_type;
        Ok(scope.seed.cache::<Worker>().last_known()?.keys(|worker| worker.spec.r#type == *worker_type))
    }

    fn subject(scope: &Scope, key: &Key) -> Option<Subject> {
        Subject::cached::<Worker>(&scope.seed, key)
    }

    async fn reconcile(scope: &Scope, key: &Key) -> Result<Outcome> {
        Ok(match worker_state_sync::sync(&scope.context, &scope.seed_name, key).await? {
            Synced::Skipped(reason) => Outcome::quiet(reason),
            Synced::Withheld(reason) => Outcome::warning("WorkerStateWithheld", reason),
            Synced::Current => Outcome::quiet("the state is current"),
            Synced::Written => Outcome::quiet("the state was written"),
        })
    }
}

/// Finds the Workers of a namespace.
fn workers_in(scope: &Scope) -> impl Fn(&str) -> Vec<Wake> + use<> {
    let cache = scope.seed.cache::<Worker>();
    move |namespace| {
        let workers = cache.last_known();
        workers.iter().flat_map(|workers| workers.entries(namespace)).map(|(key, _)| Wake::One(key.clone())).collect()
    }
}
