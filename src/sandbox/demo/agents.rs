//! Plays the gardenlet and KKP for the demo's clusters, once a rollout has changed one.
//!
//! Nothing else runs behind those clusters, so without this no rollout on the demo could ever end. A Shoot's new
//! versions go into its Worker, whose machines controller `worker` and the stand-in for MCM then replace.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::json;
use tokio::sync::Notify;

use crate::{
    error::Result,
    landscape::{Client, Connection, writer::Part},
    resources::{
        Key, Parsed, View,
        annotations::OPERATION_ANNOTATION,
        extensions::Worker as WorkerView,
        full::{self, Time, Typed, extensions::Worker, status::LastOperation},
        gardener::{Operation, OperationState, OperationType, Shoot},
        kubermatic::Cluster,
        rollout::Claim,
    },
    sandbox::install,
    tasks::Tasks,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Follows the demo's clusters until `tasks` stop.
pub fn start(garden: &Arc<Connection>, tasks: &Tasks) {
    let changed = Arc::new(Notify::new());
    notify_of::<Shoot>(garden, &changed);
    notify_of::<WorkerView>(garden, &changed);
    notify_of::<Cluster>(garden, &changed);
    let garden = Arc::clone(garden);
    tasks.spawn("the agents of the demo's clusters".into(), async move {
        loop {
            match follow_all(&garden).await {
                Ok(()) => changed.notified().await,
                Err(_) => tokio::time::sleep(RETRY_AFTER).await,
            }
        }
    });
}

fn notify_of<K: View>(garden: &Arc<Connection>, changed: &Arc<Notify>) {
    let changed = Arc::clone(changed);
    garden.cache::<K>().on_update(move |_| changed.notify_one());
}

/// The objects of the demo that a rollout has changed.
fn claimed<K: View>(garden: &Arc<Connection>) -> Result<Vec<Arc<K>>> {
    let is_claimed = |object: &&Arc<K>| object.meta().is_simulated() && Claim::on(object.meta()).is_some();
    Ok(garden.cache::<K>().fresh()?.readable().filter(is_claimed).cloned().collect())
}

async fn follow_all(garden: &Arc<Connection>) -> Result<()> {
    let client = install::client(garden);
    for shoot in claimed::<Shoot>(garden)? {
        let has_succeeded = shoot.status.last_operation.is_some_and(|last| last.state == OperationState::Succeeded);
        let is_at_rest = has_succeeded && shoot.status.observed_generation == shoot.metadata.generation;
        if !is_at_rest && !shoot.status.gardener.is_espalier() {
            reconcile_shoot(client, &shoot.metadata.key()).await?;
        }
    }
    for cluster in claimed::<Cluster>(garden)? {
        if cluster.running_versions().control_plane != cluster.spec.version {
            client
                .view::<Cluster>(&cluster.metadata.key())
                .patch(Part::Status, &|live| Ok(Some(updated(live))))
                .await?;
        }
    }
    Ok(())
}

/// The status of a Cluster whose control plane runs the version of its spec.
fn updated(cluster: &Parsed<Cluster>) -> serde_json::Value {
    let version = &cluster.typed.spec.version;
    let versions =
        json!({"controlPlane": version, "apiserver": version, "controllerManager": version, "scheduler": version});
    json!({"status": {"versions": versions}})
}

/// Hands a new generation to the Worker, or else reports what the Worker has made of the last.
async fn reconcile_shoot(client: Client<'_>, key: &Key) -> Result<()> {
    let Some(shoot) = client.cluster().get::<Shoot>(key).await?.map(|shoot| shoot.typed) else { return Ok(()) };
    let worker = Key::new(&shoot.status.technical_id, &key.name);
    let state = if shoot.status.observed_generation < shoot.metadata.generation {
        let update = |worker: &mut Worker| {
            give_versions(worker, &shoot);
            Ok(())
        };
        client.object_at(&worker).edit(Part::Main, &update).await?;
        OperationState::Processing
    } else {
        client.cluster().get::<WorkerView>(&worker).await?.map_or(OperationState::Succeeded, |it| state_of(&it.typed))
    };
    let report = |live: &mut full::gardener::Shoot| {
        let is_reported = live.status.last_operation.as_ref().is_some_and(|last| last.state == state);
        if !is_reported || live.status.observed_generation != Some(shoot.metadata.generation) {
            live.status.observed_generation = Some(shoot.metadata.generation);
            live.status.last_operation = Some(operation(state));
        }
        Ok(())
    };
    client.object_at(key).edit(Part::Status, &report).await.map(drop)
}

fn give_versions(worker: &mut Worker, shoot: &Shoot) {
    worker.set_annotation(OPERATION_ANNOTATION, Operation::Reconcile.as_str());
    for (pool, wanted) in worker.spec.pools.iter_mut().zip(&shoot.spec.provider.workers) {
        let image = &wanted.machine.image.version;
        pool.machine_image.version.clone_from(image);
        pool.node_agent_secret_name = Some(format!("gardener-node-agent-{}-{image}", pool.name));
    }
}

fn state_of(worker: &WorkerView) -> OperationState {
    let is_current = worker.metadata.annotation(OPERATION_ANNOTATION).is_none()
        && worker.status.observed_generation == worker.metadata.generation;
    match worker.status.last_operation.map(|last| last.state) {
        Some(OperationState::Succeeded) if is_current => OperationState::Succeeded,
        Some(OperationState::Error | OperationState::Failed) => OperationState::Error,
        _ => OperationState::Processing,
    }
}

fn operation(state: OperationState) -> LastOperation {
    let is_done = state == OperationState::Succeeded;
    LastOperation {
        r#type: OperationType::Reconcile,
        state,
        progress: if is_done { 100 } else { 60 },
        description: if is_done { "Simulated: the Shoot is reconciled" } else { "Simulated: waiting for the Worker" }
            .into(),
        last_update_time: Some(Time(Timestamp::now())),
    }
}
