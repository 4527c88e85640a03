//! Controller `managedseedset`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    landscape::{Cache, Update},
    operations::garden::{Garden, managed_seed_set},
    resources::{
        View,
        gardener::{
            GARDEN_NAMESPACE, Seed, Shoot,
            managed_seed_set::{ManagedSeedReport, ManagedSeedSet, parse_replica_name},
        },
    },
    rules::garden::confirmation,
};

/// Keeps the replicas of each ManagedSeedSet.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change::<ManagedSeedSet>()
        .on(wake_set_by_name::<ManagedSeedReport>(garden))
        .on(wake_set_by_name::<Seed>(garden))
        .on(wake_sets_of_shoot(garden));
    for_each::<ManagedSeedSet>(garden, triggers, |garden, key| managed_seed_set::reconcile(garden, key).boxed())
}

fn wake_set_by_name<K: View>(garden: &Garden) -> impl Fn(&Update<K>) -> Option<Wake> + use<K> {
    let sets = garden.cluster().cache::<ManagedSeedSet>();
    move |update| wake_set(&sets, &update.key.name)
}

/// A Shoot wakes the set that it is a replica of. It also wakes the set of a Seed that it has left, which may be empty
/// now.
fn wake_sets_of_shoot(garden: &Garden) -> impl Fn(&Update<Shoot>) -> Vec<Wake> + use<> {
    let sets = garden.cluster().cache::<ManagedSeedSet>();
    move |update| {
        let mut replicas = Vec::new();
        if update.key.namespace == GARDEN_NAMESPACE
            && update.differs_by(|old, new| !confirmation::is_own_change(&old.metadata, &new.metadata))
        {
            replicas.push(update.key.name.as_str());
        }
        if update.differs_by(|old, new| !old.seed_names().eq(new.seed_names())) {
            replicas.extend(update.old.iter().flat_map(|old| old.seed_names()));
        }
        replicas.into_iter().filter_map(|name| wake_set(&sets, name)).collect()
    }
}

fn wake_set(sets: &Cache<ManagedSeedSet>, replica: &str) -> Option<Wake> {
    let (set, _) = parse_replica_name(replica)?;
    let exists = sets.last_known().ok()?.entry(&set).is_some();
    exists.then_some(Wake::One(set))
}
