//! Controllers `shoot-state` and `shoot-archive`. Their keys are Shoots.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;

use super::{Controller, Scope, Triggers, Wake};
use crate::{
    error::Result,
    landscape::{Cache, Update},
    operations::{Outcome, backup::periodic},
    resources::{
        Key, Kind, View,
        extension_state::ExtensionStateHash,
        extensions::STATEFUL_KINDS,
        gardener::{ManagedSeed, Shoot, ShootState},
        kubernetes::PersistedSecret,
        machines::{Machine, MachineDeployment, MachineSet},
    },
    rules::backup::changes::{affects_backups, control_plane_of, is_respecified, machine_identity},
};

/// Changes within this time make one backup. So it also bounds how often one Shoot is saved.
const DEBOUNCE: Duration = Duration::from_secs(2);

/// Builds controller `shoot-state`, which keeps each Shoot's ShootState current.
pub fn shoot_state(scope: &Arc<Scope>) -> Controller {
    let shoots = scope.garden().cache::<Shoot>();
    let is_here = scope.hosts();
    // Only a deletion wakes it. Any other write is our own, or a restore that the operator needs for a while.
    let on_deletion = move |update: &Update<ShootState>| {
        let shoot = shoots.last_known().ok()?.get(&update.key).ok()??;
        (update.new.is_none() && is_here(&shoot)).then(|| Wake::Within(update.key.clone(), DEBOUNCE))
    };
    let triggers = on_saved_objects(scope).on_hand_over(scope).on_seed_object::<ManagedSeed>(scope).on(on_deletion);
    Controller::new(scope.garden(), scope.hosts(), triggers, scope, |scope, key| save(scope, key).boxed())
}

/// Builds controller `shoot-archive`, which keeps each Shoot's history.
pub fn shoot_archive(scope: &Arc<Scope>) -> Controller {
    let triggers = on_saved_objects(scope);
    Controller::new(scope.garden(), scope.hosts(), triggers, scope, |scope, key| archive(scope, key).boxed())
}

async fn save(scope: &Scope, key: &Key) -> Result<Outcome> {
    periodic::save_changes(&scope.context, &scope.seed_name, key, &|kind, place| is_stateless(scope, kind, place)).await
}

async fn archive(scope: &Scope, key: &Key) -> Result<Outcome> {
    let is_stateless = |kind: &Kind, place: &Key| is_stateless(scope, kind, place);
    periodic::archive_changes(&scope.context, &scope.seed_name, key, &is_stateless).await
}

/// Wakes a Shoot when something that its backup holds has changed. Further triggers watch the garden.
fn on_saved_objects(scope: &Scope) -> Triggers {
    let mut triggers = Triggers::within(&scope.seed)
        .on(wake_shoot_if(scope, PersistedSecret::KIND, |_: &Update<PersistedSecret>| true))
        .on(wake_shoot_if(scope, MachineDeployment::KIND, |update: &Update<MachineDeployment>| {
            update.differs_by(|old, new| is_respecified(&old.metadata, &new.metadata))
        }))
        .on(wake_shoot_if(scope, MachineSet::KIND, |update: &Update<MachineSet>| {
            update.differs_by(|old, new| is_respecified(&old.metadata, &new.metadata))
        }))
        .on(wake_shoot_if(scope, Machine::KIND, |update: &Update<Machine>| {
            update.old.as_deref().and_then(machine_identity) != update.new.as_deref().and_then(machine_identity)
        }));
    for kind in &STATEFUL_KINDS {
        let has_new_state = |update: &Update<ExtensionStateHash>| {
            let hash = ExtensionStateHash::get;
            update.old.as_deref().and_then(hash) != update.new.as_deref().and_then(hash)
        };
        triggers = triggers.on_kind(kind, wake_shoot_if(scope, kind.clone(), has_new_state));
    }

    let is_here = scope.hosts();
    let seed = scope.seed_name.clone();
    triggers.and_within(scope.garden()).on(move |update: &Update<Shoot>| {
        let is_due = update.sides().any(&is_here) && update.differs_by(|old, new| affects_backups(old, new, &seed));
        is_due.then(|| Wake::One(update.key.clone()))
    })
}

/// A trigger that wakes the Shoot to whose control plane the changed object belongs.
fn wake_shoot_if<K: View>(
    scope: &Scope,
    kind: Kind,
    is_relevant: fn(&Update<K>) -> bool,
) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
    let shoots = scope.garden().cache::<Shoot>();
    move |update| {
        if is_relevant(update) { wake_owners(&shoots, control_plane_of(&kind, &update.key)) } else { Vec::new() }
    }
}

fn wake_owners(shoots: &Cache<Shoot>, namespace: &str) -> Vec<Wake> {
    let Ok(shoots) = shoots.last_known() else { return Vec::new() };
    shoots.owners_of(namespace).map(|key| Wake::Within(key.clone(), DEBOUNCE)).collect()
}

/// Whether the watch of `kind` has seen no state at `place`, which is a namespace or one cluster-scoped object.
fn is_stateless(scope: &Scope, kind: &Kind, place: &Key) -> bool {
    let cache = scope.seed.cache_of::<ExtensionStateHash>(kind);
    let Ok(objects) = cache.fresh_or_unserved() else { return false };
    if place.name.is_empty() {
        objects.select(&place.namespace, |object| object.get().is_some()).is_ok_and(|found| found.is_empty())
    } else {
        objects.get(place).is_ok_and(|found| found.is_none_or(|object| object.get().is_none()))
    }
}
