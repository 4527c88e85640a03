//! Controller `seed`. It has a queue each for the seed's programs, its extensions, its namespaces and its backups.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use k8s_openapi::api::apps::v1::Deployment;

use super::{Controller, Scope, Triggers, Wake, revision::Revision, wake_matching};
use crate::{
    landscape::Update,
    operations::seed::SeedKeeper,
    resources::{
        Key, Meta, View,
        full::Resource,
        gardener::{
            GARDEN_NAMESPACE, Seed, Shoot,
            installations::ControllerRegistration,
            seed::{BackupBucket, BackupEntry},
        },
        kubernetes::{DefaultEndpointSlice, Namespace},
    },
    rules::{
        garden::controller_registration::needs,
        seed::{backups::BackupKind, policies::Tenant, preparation},
    },
};

/// The changes of this long become one pass.
const GATHER_CHANGES: Duration = Duration::from_millis(200);

fn keeper(scope: &Scope) -> Arc<SeedKeeper> {
    let (context, seed) = (Arc::clone(&scope.context), Arc::clone(&scope.seed));
    Arc::new(SeedKeeper { context, seed_name: scope.seed_name.clone(), seed })
}

/// Everything is woken by a hand-over, and by a change of the Seed's spec.
fn on_own_seed(scope: &Scope) -> Triggers {
    let name = scope.seed_name.clone();
    let is_relevant = |old: &Seed, new: &Seed| old.metadata.generation != new.metadata.generation;
    let wake =
        move |update: &Update<Seed>| (update.key.name == name && update.differs_by(is_relevant)).then_some(Wake::All);
    Triggers::within(scope.garden()).on_hand_over(scope).on(wake)
}

fn is_own(scope: &Scope) -> impl Fn(&Seed) -> bool + use<> {
    let name = scope.seed_name.clone();
    move |seed| seed.metadata.name == name
}

/// The queue that installs what the seed lacks. Its key is the Seed.
pub fn preparation(scope: &Arc<Scope>) -> Controller {
    let wake = Wake::Within(Key::cluster_scoped(&scope.seed_name), GATHER_CHANGES);
    let on_program = move |update: &Update<Revision>| preparation::may_be_a_program(&update.key).then(|| wake.clone());
    let triggers = on_own_seed(scope).and_within(&scope.seed).on_kind(&Deployment::KIND, on_program);
    Controller::new(scope.garden(), is_own(scope), triggers, &keeper(scope), |keeper, _| keeper.prepare().boxed())
}

/// The queue that looks for the seed's extensions. Its key is the Seed.
pub fn extensions(scope: &Arc<Scope>) -> Controller {
    let wake = Wake::Within(Key::cluster_scoped(&scope.seed_name), GATHER_CHANGES);
    let is_here = scope.hosts();
    let triggers =
        on_own_seed(scope).on_any::<ControllerRegistration>(wake.clone()).on(move |update: &Update<Shoot>| {
            (update.sides().any(&is_here) && update.differs_by(needs::may_differ)).then(|| wake.clone())
        });
    let triggers = triggers.and_within(&scope.seed).reading::<Namespace>();
    Controller::new(scope.garden(), is_own(scope), triggers, &keeper(scope), |it, _| it.check_extensions().boxed())
}

/// The queue that keeps the network policies. Its keys are the seed's namespaces.
pub fn policies(scope: &Arc<Scope>) -> Controller {
    let triggers = on_own_seed(scope)
        .and_within(&scope.seed)
        .on(|update: &Update<Namespace>| {
            // The namespace `garden` says whether the seed is prepared.
            let wake = if update.key.name == GARDEN_NAMESPACE { Wake::All } else { Wake::One(update.key.clone()) };
            update.differs_by(|old, new| old.metadata.labels != new.metadata.labels).then_some(wake)
        })
        .on(|update: &Update<DefaultEndpointSlice>| (update.key.name == "kubernetes").then_some(Wake::All));
    let has_policies = |namespace: &Namespace| Tenant::of(&namespace.metadata).is_some();
    Controller::new(&scope.seed, has_policies, triggers, &keeper(scope), |keeper, key| {
        keeper.keep_policies(key).boxed()
    })
    .without_events()
}

/// The queue that gives the garden's BackupBuckets their status.
pub fn buckets(scope: &Arc<Scope>) -> Controller {
    let name = scope.seed_name.clone();
    let triggers = on_backups::<BackupBucket>(scope, BackupKind::Bucket);
    let is_here = move |bucket: &BackupBucket| bucket.spec.seed_name == name;
    Controller::new(scope.garden(), is_here, triggers, &keeper(scope), |keeper, key| {
        keeper.report_backup(BackupKind::Bucket, key).boxed()
    })
}

/// The same for its BackupEntries.
pub fn entries(scope: &Arc<Scope>) -> Controller {
    let name = scope.seed_name.clone();
    let triggers = on_backups::<BackupEntry>(scope, BackupKind::Entry);
    let is_here = move |entry: &BackupEntry| entry.spec.seed_name == name;
    Controller::new(scope.garden(), is_here, triggers, &keeper(scope), |keeper, key| {
        keeper.report_backup(BackupKind::Entry, key).boxed()
    })
}

/// An object in the garden is woken by its own changes, and by those of its namesake on the seed.
fn on_backups<K: View + AsRef<Meta>>(scope: &Scope, kind: BackupKind) -> Triggers {
    let in_garden = scope.garden().cache::<K>();
    let on_seed = scope.seed.cache_of::<Revision>(&kind.on_seed());
    on_own_seed(scope)
        .on(move |update: &Update<K>| {
            let namesake = on_seed.last_known().and_then(|all| all.get(&Key::cluster_scoped(&update.key.name)));
            matches!(namesake, Ok(Some(_))).then(|| Wake::One(update.key.clone()))
        })
        .and_within(&scope.seed)
        .on_kind(&kind.on_seed(), move |update: &Update<Revision>| {
            wake_matching(&in_garden, "", |object| object.as_ref().name == update.key.name)
        })
}
