//! Reads a cluster's timeline, live. Only the cluster itself must be readable; any other source that is not says so.

use std::time::Duration;

use k8s_openapi::api::core::v1::Event;

use super::{
    Context,
    backup::inspect::BackupScope,
    kubermatic::clusters::{self, ClusterName},
    placement::Placement,
};
use crate::{
    error::Result,
    landscape::{Client, Filter},
    resources::{
        FromJson, Key, View,
        etcd_backups::EtcdBackupConfig,
        full::{AnyObject, status::StatusOnly},
        gardener::{Shoot, ShootState},
        kubermatic::Cluster,
    },
    rules::timeline::{Source, Strand, backups, edits, events, status},
};

const DEADLINE: Duration = Duration::from_secs(5);
/// The cause stays in the log, since it can name Espalier's own account.
const NOT_READ: &str = "Espalier cannot read this now, or lacks the right to.";
const ONLY_OPERATORS: &str = "These need the right to list events across the garden cluster.";
const NO_CONTROL_PLANE: &str = "It has no control plane on a seed that this server is connected to.";

/// What each source knows of one cluster.
#[derive(Debug)]
pub struct Timeline {
    pub strands: Vec<Strand>,
    pub is_simulated: bool,
}

/// What a caller may read beside a Shoot.
#[derive(Clone, Copy, Debug)]
pub struct Rights {
    pub events: bool,
    pub seed_events: bool,
    pub history: bool,
}

/// The timeline of a Shoot.
pub async fn shoot(context: &Context, key: &Key, rights: Rights) -> Result<Timeline> {
    let garden = &context.landscape.garden;
    let live = garden.require::<Shoot>(key).await?;
    let report = StatusOnly::from_json(&Shoot::KIND, live.json)?;
    let shoot = &live.typed;
    let own_events = async {
        if !rights.events {
            return Strand::missing(Source::Event, "These need the right to list events in the Shoot's namespace.");
        }
        events_about(context.client(garden).within(&key.namespace), &shoot.metadata.uid).await
    };
    let seed_events = async {
        let Ok(Placement { seed, namespace, .. }) = Placement::find(&context.landscape, shoot) else {
            return Strand::missing(Source::SeedEvent, NO_CONTROL_PLANE);
        };
        events_in(context.client(&seed).within(&namespace), rights.seed_events).await
    };
    let (own_events, seed_events, backups) =
        tokio::join!(own_events, seed_events, shoot_backups(context, shoot, rights));
    let strands = vec![
        status::shoot_lifecycle(&report),
        edits::spec(&report.metadata, &shoot.metadata),
        status::operation(&report.status),
        status::shoot_conditions(&report.status),
        status::maintenance(&report.status),
        backups,
        own_events,
        seed_events,
    ];
    Ok(Timeline { strands, is_simulated: shoot.metadata.is_simulated() })
}

/// The timeline of a KKP Cluster.
pub async fn cluster(context: &Context, target: ClusterName<'_>, may_read_seed_events: bool) -> Result<Timeline> {
    let seed = context.landscape.seed(&clusters::get(context, target)?.seed)?;
    let live = seed.require::<Cluster>(&Key::cluster_scoped(target.name)).await?;
    let AnyObject { metadata } = AnyObject::from_json(&Cluster::KIND, live.json)?;
    let cluster = &live.typed;
    let client = context.client(&seed);
    let in_control_plane = async {
        let Some(namespace) = cluster.owned_namespace() else {
            return [Source::Backup, Source::SeedEvent].map(|source| Strand::missing(source, NO_CONTROL_PLANE));
        };
        let client = client.within(namespace);
        tokio::join!(etcd_backups(client), events_in(client, may_read_seed_events)).into()
    };
    // Kubernetes keeps the Events of cluster-scoped objects in `default`.
    let own_events = events_about(client.within("default"), &cluster.metadata.uid);
    let (own_events, [backups, seed_events]) = tokio::join!(own_events, in_control_plane);
    let strands = vec![
        status::lifecycle(&metadata, ""),
        edits::spec(&metadata, &cluster.metadata),
        status::cluster_update(cluster),
        status::cluster_conditions(cluster),
        backups,
        own_events,
        seed_events,
    ];
    Ok(Timeline { strands, is_simulated: cluster.metadata.is_simulated() })
}

async fn events_about(client: Client<'_>, uid: &str) -> Strand {
    let found = in_time(client.list::<Event>(Filter::Fields(&format!("involvedObject.uid={uid}")))).await;
    found.map_or_else(|| Strand::missing(Source::Event, NOT_READ), |found| events::of_cluster(&found))
}

async fn events_in(client: Client<'_>, may_read: bool) -> Strand {
    if !may_read {
        return Strand::missing(Source::SeedEvent, ONLY_OPERATORS);
    }
    let found = in_time(client.list::<Event>(Filter::None)).await;
    found.map_or_else(|| Strand::missing(Source::SeedEvent, NOT_READ), |found| events::of_control_plane(&found))
}

async fn etcd_backups(client: Client<'_>) -> Strand {
    let configs = in_time(client.list_of(&EtcdBackupConfig::KIND, Filter::None)).await;
    configs.map_or_else(|| Strand::missing(Source::Backup, NOT_READ), |configs| backups::of_cluster(&configs))
}

async fn shoot_backups(context: &Context, shoot: &Shoot, rights: Rights) -> Strand {
    let key = shoot.metadata.key();
    let is_its_own = |state: &ShootState| state.metadata.name == key.name;
    let Some(states) = in_time(context.landscape.garden.scan(Some(&key.namespace), is_its_own)).await else {
        return Strand::missing(Source::Backup, NOT_READ);
    };
    let state = states.first().map(|state| state.meta());
    let without_history = backups::of_shoot(state, None);
    if context.history().is_err() {
        return without_history;
    }
    if !rights.history {
        return without_history.lacking("The history needs the right to list shootstates in the Shoot's namespace.");
    }
    let scope = BackupScope { key: key.clone(), uid: shoot.metadata.uid.clone(), may_see_earlier: false };
    match in_time(scope.list(context)).await {
        Some(listing) => backups::of_shoot(state, Some(&listing.versions)),
        None => without_history.lacking("Espalier cannot read the history now."),
    }
}

/// Gives up on a read that fails or is slow.
async fn in_time<T>(read: impl Future<Output = Result<T>>) -> Option<T> {
    let result = tokio::time::timeout(DEADLINE, Box::pin(read)).await.ok()?;
    result.inspect_err(|error| tracing::debug!(error = error.to_string(), "a timeline lacks a source")).ok()
}
