//! Controllers `shoot` and `shoot-care`. Their keys are Shoots, but for the queues of the Lease and of the permits.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{Namespace, Service},
};

use crate::{
    controllers::{Controller, Scope, Triggers, Wake, revision::Revision},
    landscape::{Cache, Update},
    operations::shoot::{Fence, SeedAgent, ShootConnections, care, heartbeat},
    resources::{
        Key, Kind,
        annotations::FENCED_SHOOT_ANNOTATION,
        full::{Resource, etcd, extensions},
        gardener::{Seed, Shoot, installations::ControllerRegistration, project::Project},
        kubernetes::Namespace as NamespaceView,
    },
    rules::{care::report::calls_for_check, shoot::backups::namespace_of_entry},
};

/// The kinds on a seed that a step can wait for.
static AWAITED_KINDS: [Kind; 16] = [
    Deployment::KIND,
    Namespace::KIND,
    Service::KIND,
    etcd::Etcd::KIND,
    etcd::EtcdCopyBackupsTask::KIND,
    etcd::EtcdOpsTask::KIND,
    extensions::BackupBucket::KIND,
    extensions::BackupEntry::KIND,
    extensions::ContainerRuntime::KIND,
    extensions::ControlPlane::KIND,
    extensions::DNSRecord::KIND,
    extensions::Extension::KIND,
    extensions::Infrastructure::KIND,
    extensions::Network::KIND,
    extensions::OperatingSystemConfig::KIND,
    extensions::Worker::KIND,
];
/// The changes of this long become one pass. A pass's own writes are among them.
const GATHER_CHANGES: Duration = Duration::from_millis(100);

/// What the queue of controller `shoot` works with.
struct Flows {
    agent: Arc<SeedAgent>,
    /// The caches of [`AWAITED_KINDS`]. While one has no watch, as without the right to it, steps are polled.
    awaited: Vec<Arc<Cache<Revision>>>,
}

/// Controller `shoot`, which runs the flows.
pub fn controller(scope: &Arc<Scope>) -> Controller {
    let agent = Arc::new(SeedAgent::new(&scope.context, &scope.seed_name, &scope.seed, scope.shared()));
    let own = scope.seed_name.clone();
    // Our own status writes must not start the next pass.
    let is_relevant = |old: &Shoot, new: &Shoot| old.metadata != new.metadata || old.seed_name() != new.seed_name();
    let mut triggers = on_shoots_if(scope, is_relevant)
        .reading::<Project>()
        .on(move |update: &Update<Seed>| {
            let is_own = update.key.name == own && update.differs_by(|old, new| old.metadata != new.metadata);
            // Any Seed may be the one that a Shoot cannot move to yet.
            Some(if is_own { Wake::All } else { Wake::Unsettled })
        })
        .and_within(&scope.seed);
    for kind in &AWAITED_KINDS {
        let agent = Arc::clone(&agent);
        triggers = triggers.hinted_by(kind, move |update: &Update<Revision>| {
            let waiting = agent.waiting_in(control_plane_of(kind, &update.key));
            waiting.into_iter().map(|shoot| Wake::Within(shoot, GATHER_CHANGES))
        });
    }
    let awaited = AWAITED_KINDS.iter().map(|kind| scope.seed.optional_cache_of(kind)).collect();
    Controller::new(scope.garden(), scope.hosts(), triggers, &Arc::new(Flows { agent, awaited }), |flows, key| {
        let is_seed_watched = flows.awaited.iter().all(|cache| cache.fresh_or_unserved().is_ok());
        flows.agent.reconcile(key, is_seed_watched).boxed()
    })
}

/// The namespace of the control plane that an object belongs to. A BackupBucket belongs to all.
fn control_plane_of<'a>(kind: &Kind, object: &'a Key) -> Option<&'a str> {
    if kind.namespaced {
        Some(&object.namespace)
    } else if *kind == Namespace::KIND {
        Some(&object.name)
    } else if *kind == extensions::BackupEntry::KIND {
        namespace_of_entry(&object.name)
    } else {
        None
    }
}

/// The queue of controller `shoot` that keeps the seed's Lease.
pub fn lease(scope: &Arc<Scope>) -> Controller {
    let key = Key::cluster_scoped(&scope.seed_name);
    let triggers = Triggers::within(scope.garden())
        .on_hand_over(scope)
        .on(move |update: &Update<Seed>| (update.key == key).then(|| Wake::One(key.clone())));
    let name = scope.seed_name.clone();
    let is_own = move |seed: &Seed| seed.metadata.name == name;
    Controller::new(scope.garden(), is_own, triggers, scope, |scope, key| {
        heartbeat::beat(&scope.context, &scope.seed, key).boxed()
    })
}

/// The queue of controller `shoot` that keeps the permits. Its keys are the namespaces of control planes.
pub fn fence(scope: &Arc<Scope>) -> Controller {
    let is_fenced = |namespace: &NamespaceView| namespace.metadata.annotation(FENCED_SHOOT_ANNOTATION).is_some();
    let wake =
        move |update: &Update<NamespaceView>| update.sides().any(is_fenced).then(|| Wake::One(update.key.clone()));
    let fence = Arc::new(Fence::new(&scope.context, &scope.seed_name, &scope.seed));
    Controller::new(&scope.seed, is_fenced, Triggers::within(&scope.seed).on(wake), &fence, |fence, key| {
        fence.check(key).boxed()
    })
    .without_events()
}

/// Controller `shoot-care`, which checks the Shoots' health.
pub fn care(scope: &Arc<Scope>) -> Controller {
    Controller::new(scope.garden(), scope.hosts(), on_shoots_if(scope, calls_for_check), scope, |scope, key| {
        let connections = scope.shared::<ShootConnections>();
        async move { care::check(&scope.context, &scope.seed_name, &scope.seed, &connections, key).await }.boxed()
    })
}

/// A Shoot of this seed is woken when it comes or goes, and when a change of it `is_relevant`.
fn on_shoots_if(scope: &Scope, is_relevant: fn(&Shoot, &Shoot) -> bool) -> Triggers {
    let is_here = scope.hosts();
    let wake = move |update: &Update<Shoot>| {
        (update.sides().any(&is_here) && update.differs_by(is_relevant)).then(|| Wake::One(update.key.clone()))
    };
    Triggers::within(scope.garden()).on_hand_over(scope).reading::<ControllerRegistration>().on(wake)
}
