//! Writes what a gardenlet would have written for each demo Shoot.
//!
//! Their machines come from their Workers, through controller `worker` and the stand-ins.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use jiff::Timestamp;
use k8s_openapi::{
    ByteString,
    api::{
        apps::v1::Deployment,
        core::v1::{Namespace, Secret},
    },
    apimachinery::pkg::util::intstr::IntOrString,
};
use serde_json::Value;

use super::{
    loader::{Loader, workload_spec},
    stories::{FIRST_PATCH_GROUP, STORIES, Scene},
};
use crate::{
    landscape::{Connection, writer::Part},
    resources::{
        Key, Parsed,
        annotations::{
            MELTDOWN_ANNOTATION, OPERATION_ANNOTATION, SIMULATED_FAILURE_ANNOTATION, SIMULATED_STALL_ANNOTATION,
        },
        extensions::Worker as WorkerView,
        full::{
            self, Resource, Time, Typed,
            extensions::{Cluster, MachineImage, SecretKeySelector, Worker, WorkerPool},
            gardener::{
                Shoot,
                maintenance::TimeWindow,
                pool::{Pool, PoolImage, PoolMachine},
                shoot::{HibernationSchedule, ProfileReference},
            },
            status::{Condition, LastOperation},
        },
        gardener::{OperationState, conditions::Status},
        json,
        workloads::MCM_DEPLOYMENT_NAME,
    },
    sandbox::{
        install::wait_for,
        names::{LOCAL, PROJECT_NAMESPACE},
    },
};

const POOL: &str = "pool";
/// The Secrets that a backup must hold.
const KEY_SECRETS: [&str; 3] = ["ca", "ca-etcd", "service-account-key"];
const CREDENTIALS_SECRET: &str = "cloudprovider";
const USER_DATA_SECRET: &str = "user-data";
/// The name of each Secret's only value.
const SECRET_KEY: &str = "key";

/// Plays all stories side by side.
pub async fn load(garden: &Arc<Connection>) -> Result<()> {
    try_join_all(STORIES.map(|(name, scenes)| load_shoot(garden, name, scenes))).await.map(drop)
}

async fn load_shoot(garden: &Arc<Connection>, name: &str, scenes: &[Scene]) -> Result<()> {
    let namespace = format!("shoot--{LOCAL}--{name}");
    let loader = Loader::new(garden).within(&namespace);
    loader.put_namespace(&namespace).await?;
    for secret in KEY_SECRETS.into_iter().chain([CREDENTIALS_SECRET, USER_DATA_SECRET]) {
        loader.put(secret, &fill_secret).await?;
    }
    for scene in scenes {
        set_scene(loader, name, scene).await?;
        if scene.machines.is_some() && scene.state == OperationState::Succeeded {
            wait_for_worker(garden, &Key::new(&namespace, name))
                .await
                .with_context(|| format!("the Worker of demo Shoot {name} did not succeed"))?;
        }
    }
    Ok(())
}

async fn wait_for_worker(garden: &Arc<Connection>, key: &Key) -> Result<()> {
    let has_succeeded = |worker: &WorkerView| {
        worker.metadata.annotation(OPERATION_ANNOTATION).is_none()
            && worker.status.last_operation.is_some_and(|operation| operation.state == OperationState::Succeeded)
    };
    let cache = garden.cache::<WorkerView>();
    let check = async || {
        // Asking the cache costs nothing, but it may not have seen the request yet.
        let seems_done = cache.last_known()?.get(key)?.is_some_and(|worker| has_succeeded(&worker));
        Ok(seems_done && has_succeeded(&garden.require::<WorkerView>(key).await?.typed))
    };
    wait_for(&|| Box::pin(check())).await
}

async fn set_scene(loader: Loader<'_>, name: &str, scene: &Scene) -> Result<()> {
    let namespace = loader.client.namespace();
    loader.put(namespace, &|namespace| fill_namespace(namespace, scene)).await?;

    let key = Key::new(PROJECT_NAMESPACE, name);
    let shoot = manifest(&shoot(&key, namespace, scene));
    loader.apply(&Shoot::KIND, shoot, &[Part::Main, Part::Status]).await?;
    let stored = loader.client.object_at::<Shoot>(&key).with_json().require().await?;
    let mut copy = stored.typed.clone();
    copy.metadata.managed_fields = None;
    let copy = stored.edited(&copy);
    loader.put(namespace, &|cluster: &mut Cluster| cluster.spec.shoot.clone_from(&copy)).await?;

    if let Some(machines) = scene.machines {
        loader.put(MCM_DEPLOYMENT_NAME, &|mcm| fill_mcm(mcm, scene)).await?;
        loader.put(name, &|worker| fill_worker(worker, scene, machines)).await?;
    }
    Ok(())
}

fn fill_secret(secret: &mut Secret) {
    let name = secret.name().to_owned();
    if KEY_SECRETS.contains(&name.as_str()) {
        secret.set_label("name", &name);
        secret.set_label("persist", "true");
        secret.set_label("managed-by", "secrets-manager");
    }
    secret.data = Some(BTreeMap::from([(SECRET_KEY.to_owned(), ByteString("simulated".into()))]));
}

/// The namespace's annotations say how the simulated cloud behaves.
fn fill_namespace(namespace: &mut Namespace, scene: &Scene) {
    let stall = if scene.standstill.is_zero() { "true".to_owned() } else { json::time(last_progress(scene)) };
    annotate(namespace, SIMULATED_STALL_ANNOTATION, scene.is_cloud_stalled.then_some(&stall));
    annotate(namespace, SIMULATED_FAILURE_ANNOTATION, scene.cloud_error);
}

fn last_progress(scene: &Scene) -> Timestamp {
    Timestamp::now().checked_sub(scene.standstill).unwrap_or(Timestamp::UNIX_EPOCH)
}

fn fill_mcm(mcm: &mut Deployment, scene: &Scene) {
    annotate(mcm, MELTDOWN_ANNOTATION, scene.meltdown.then_some(""));
    mcm.spec.get_or_insert_with(|| workload_spec(MCM_DEPLOYMENT_NAME)).replicas = Some(scene.mcm_replicas);
}

fn fill_worker(worker: &mut Worker, scene: &Scene, machines: u16) {
    worker.set_annotation(OPERATION_ANNOTATION, scene.request.as_str());
    worker.spec.r#type = LOCAL.into();
    worker.spec.region = LOCAL.into();
    worker.spec.secret_ref.name = CREDENTIALS_SECRET.into();
    worker.spec.pools = vec![WorkerPool {
        name: POOL.into(),
        minimum: machines.into(),
        maximum: machines.max(1).into(),
        max_surge: Some(IntOrString::Int(2)),
        max_unavailable: Some(IntOrString::Int(0)),
        machine_type: LOCAL.into(),
        machine_image: MachineImage { name: LOCAL.into(), version: scene.image.into() },
        node_agent_secret_name: Some(format!("gardener-node-agent-{POOL}-{}", scene.image)),
        user_data_secret_ref: SecretKeySelector { name: USER_DATA_SECRET.into(), key: SECRET_KEY.into() },
        ..WorkerPool::default()
    }];
}

fn shoot(key: &Key, control_plane: &str, scene: &Scene) -> Shoot {
    let mut shoot = Shoot::named(key);
    if FIRST_PATCH_GROUP.contains(&key.name.as_str()) {
        shoot.set_label("patch-group", "first");
    }
    let spec = &mut shoot.spec;
    spec.cloud_profile = Some(ProfileReference { kind: "CloudProfile".into(), name: LOCAL.into() });
    spec.credentials_binding_name = LOCAL.into();
    spec.region = LOCAL.into();
    spec.seed_name = LOCAL.into();
    spec.kubernetes.version = scene.version.into();
    spec.maintenance.time_window = Some(TimeWindow { begin: "020000+0000".into(), end: "030000+0000".into() });
    spec.hibernation.enabled = Some(scene.wants_hibernation);
    if scene.has_schedule {
        spec.hibernation.schedules.push(HibernationSchedule {
            start: Some("0 19 * * 1-5".into()),
            end: Some("0 7 * * 1-5".into()),
            location: Some("Europe/Berlin".into()),
        });
    }
    spec.provider.r#type = LOCAL.into();
    spec.provider.workers.extend(scene.machines.map(|machines| pool(machines, scene.image)));

    let status = &mut shoot.status;
    status.seed_name = LOCAL.into();
    status.technical_id = control_plane.into();
    status.hibernated = Some(scene.is_hibernated);
    status.last_operation = Some(LastOperation {
        r#type: scene.operation,
        state: scene.state,
        progress: if scene.state == OperationState::Succeeded { 100 } else { 60 },
        description: "Simulated: waiting for the Worker".into(),
        last_update_time: Some(Time(last_progress(scene))),
    });
    if scene.meltdown {
        status.conditions.push(Condition {
            r#type: "ControlPlaneHealthy".into(),
            status: Some(Status::False),
            reason: Some("ControllersScaledDown".into()),
            message: Some("Simulated: dependency-watchdog has stopped the machine-controller-manager.".into()),
            last_transition_time: Some(Time(last_progress(scene))),
            ..Condition::default()
        });
    }
    shoot
}

fn pool(machines: u16, image: &str) -> Pool {
    let image = PoolImage { name: LOCAL.into(), version: image.into(), ..PoolImage::default() };
    Pool {
        name: POOL.into(),
        minimum: Some(machines.into()),
        maximum: Some(machines.max(1).into()),
        machine: PoolMachine { r#type: LOCAL.into(), image, ..PoolMachine::default() },
        ..Pool::default()
    }
}

/// A Shoot as its user would write it, without the blocks of settings that are empty.
fn manifest(shoot: &Shoot) -> Value {
    Parsed { typed: Shoot::default(), json: full::to_json(&full::AnyObject::default()) }.edited(shoot)
}

fn annotate(object: &mut impl Typed, name: &str, value: Option<&str>) {
    match value {
        Some(value) => object.set_annotation(name, value),
        None => object.remove_annotation(name),
    }
}
