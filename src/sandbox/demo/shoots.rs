//! The demo's Shoots. Their machines come from their Workers, through the controller and the stand-ins.

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{
    Demo,
    garden::{OLD_KUBERNETES_VERSION, PROJECT_NAMESPACE},
    workload,
};
use crate::{
    resources::{
        Key, Object, SIMULATED_FAILURE_ANNOTATION, SIMULATED_STALL_ANNOTATION,
        extensions::{ShootCluster, Worker},
        gardener::{OPERATION_ANNOTATION, Shoot},
        json,
        kubernetes::{Namespace, Secret},
        workloads::{Deployment, MCM_DEPLOYMENT_NAME, MELTDOWN_ANNOTATION},
    },
    rules::{commands::RECONCILE, worker::predicates::is_under_way},
    sandbox::programs::KUBERNETES_VERSION,
    sandbox::{LOCAL, install::wait_for},
};

const QUOTA_ERROR: &str = "ResourceExhausted: 403 QuotaExceeded: the limit of 8 CPUs in region local is reached";

/// A Shoot and its control plane at one moment.
#[derive(Clone, Copy)]
struct Scene {
    version: &'static str,
    wants_sleep: bool,
    is_asleep: bool,
    /// Sleeps at night and at weekends.
    has_schedule: bool,
    /// The type and state of the last operation.
    operation: (&'static str, &'static str),
    /// `None` for a workerless Shoot.
    machines: Option<u32>,
    image: &'static str,
    /// What the gardenlet asks of the Worker.
    request: &'static str,
    mcm_replicas: i32,
    meltdown: bool,
    is_cloud_stalled: bool,
    cloud_error: Option<&'static str>,
}

const HEALTHY: Scene = Scene {
    version: KUBERNETES_VERSION,
    wants_sleep: false,
    is_asleep: false,
    has_schedule: false,
    operation: ("Reconcile", "Succeeded"),
    machines: Some(3),
    image: "1.0.0",
    request: RECONCILE,
    mcm_replicas: 1,
    meltdown: false,
    is_cloud_stalled: false,
    cloud_error: None,
};
const BUSY: Scene = Scene { operation: ("Reconcile", "Processing"), is_cloud_stalled: true, ..HEALTHY };
const ASLEEP: Scene = Scene { wants_sleep: true, is_asleep: true, machines: Some(2), mcm_replicas: 0, ..HEALTHY };

const fn steady(machines: u32) -> Scene {
    Scene { machines: Some(machines), ..HEALTHY }
}

/// Each scene of a story is set once the Worker has succeeded in the one before.
const STORIES: [(&str, &[Scene]); 12] = [
    ("healthy", &[HEALTHY]),
    ("large", &[Scene { version: OLD_KUBERNETES_VERSION, ..steady(12) }]),
    ("empty", &[Scene { has_schedule: true, ..steady(0) }]),
    ("workerless", &[Scene { machines: None, ..HEALTHY }]),
    ("creating", &[Scene { operation: ("Create", "Processing"), ..BUSY }]),
    ("hibernated", &[ASLEEP]),
    ("hibernating", &[steady(1), Scene { wants_sleep: true, machines: Some(1), ..BUSY }]),
    ("waking", &[ASLEEP, Scene { is_asleep: true, machines: Some(2), ..BUSY }]),
    (
        "restoring",
        &[Scene { operation: ("Restore", "Processing"), request: "wait-for-state", mcm_replicas: 0, ..HEALTHY }],
    ),
    ("rolling", &[steady(5), Scene { machines: Some(5), image: "1.1.0", ..BUSY }]),
    ("failing", &[steady(2), Scene { operation: ("Reconcile", "Error"), cloud_error: Some(QUOTA_ERROR), ..HEALTHY }]),
    ("meltdown", &[HEALTHY, Scene { mcm_replicas: 0, meltdown: true, ..HEALTHY }]),
];

pub async fn load(demo: Demo<'_>) -> Result<()> {
    try_join_all(STORIES.map(|(name, scenes)| play(demo, name, scenes))).await.map(drop)
}

async fn play(demo: Demo<'_>, name: &str, scenes: &[Scene]) -> Result<()> {
    let namespace = format!("shoot--{LOCAL}--{name}");
    demo.add_namespace(&namespace).await?;
    for secret in ["ca", "ca-etcd", "service-account-key", "cloudprovider", "user-data"] {
        let is_key = secret.starts_with("ca") || secret.ends_with("key");
        let labels = is_key.then(|| json!({"name": secret, "persist": "true", "managed-by": "secrets-manager"}));
        let data = json!({"key": BASE64_STANDARD.encode("simulated")});
        demo.add(&Secret::KIND, &namespace, secret, json!({"metadata": {"labels": labels}, "data": data})).await?;
    }
    for scene in scenes {
        set(demo, &namespace, name, scene).await?;
        if scene.machines.is_some() && scene.operation.1 == "Succeeded" {
            let has_succeeded = || async {
                let worker = demo.cluster.require::<Worker>(&Key::new(&namespace, name)).await?.view;
                Ok(worker.metadata.annotation(OPERATION_ANNOTATION).is_none() && !is_under_way(&worker))
            };
            wait_for(has_succeeded)
                .await
                .with_context(|| format!("the Worker of demo Shoot {name} did not succeed"))?;
        }
    }
    Ok(())
}

/// Writes what a gardenlet would have written.
async fn set(demo: Demo<'_>, namespace: &str, name: &str, scene: &Scene) -> Result<()> {
    let cloud = json!({
        SIMULATED_STALL_ANNOTATION: scene.is_cloud_stalled.then_some("true"),
        SIMULATED_FAILURE_ANNOTATION: scene.cloud_error,
    });
    demo.add(&Namespace::KIND, "", namespace, json!({"metadata": {"annotations": cloud}})).await?;
    let shoot = demo.add(&Shoot::KIND, PROJECT_NAMESPACE, name, shoot(namespace, scene)).await?;
    let shoot = json::merged(shoot, &json!({"metadata": {"managedFields": null}}));
    demo.add(&ShootCluster::KIND, "", namespace, json!({"spec": {"shoot": shoot}})).await?;
    let Some(machines) = scene.machines else { return Ok(()) };

    let mut mcm = workload(MCM_DEPLOYMENT_NAME, scene.mcm_replicas);
    json_patch::merge(
        &mut mcm,
        &json!({"metadata": {"annotations": {MELTDOWN_ANNOTATION: scene.meltdown.then_some("")}}}),
    );
    demo.add(&Deployment::KIND, namespace, MCM_DEPLOYMENT_NAME, mcm).await?;
    let pool = json!({
        "name": "pool", "minimum": machines, "maximum": machines.max(1), "maxSurge": 2, "maxUnavailable": 0,
        "machineType": LOCAL, "machineImage": {"name": LOCAL, "version": scene.image},
        "nodeAgentSecretName": format!("gardener-node-agent-pool-{}", scene.image),
        "userDataSecretRef": {"name": "user-data", "key": "key"},
    });
    let worker = json!({
        "metadata": {"annotations": {OPERATION_ANNOTATION: scene.request}},
        "spec": {"type": LOCAL, "region": LOCAL, "secretRef": {"name": "cloudprovider"}, "pools": [pool]},
    });
    demo.add(&Worker::KIND, namespace, name, worker).await.map(drop)
}

fn shoot(namespace: &str, scene: &Scene) -> Value {
    let (r#type, state) = scene.operation;
    let progress = if state == "Succeeded" { 100 } else { 60 };
    let operation = json!({"type": r#type, "state": state, "progress": progress, "description": "Simulated: waiting for the Worker"});
    let scaled_down = json!({"type": "ControlPlaneHealthy", "status": "False", "reason": "ControllersScaledDown", "message": "Simulated"});
    let schedule = json!({"start": "0 19 * * 1-5", "end": "0 7 * * 1-5", "location": "Europe/Berlin"});
    let machine = json!({"type": LOCAL, "image": {"name": LOCAL, "version": scene.image}});
    let pool =
        |machines: u32| json!({"name": "pool", "minimum": machines, "maximum": machines.max(1), "machine": machine});
    json!({
        "spec": {
            "cloudProfile": {"kind": "CloudProfile", "name": LOCAL},
            "credentialsBindingName": LOCAL,
            "region": LOCAL,
            "seedName": LOCAL,
            "kubernetes": {"version": scene.version},
            "maintenance": {"timeWindow": {"begin": "020000+0000", "end": "030000+0000"}},
            "hibernation": {"enabled": scene.wants_sleep, "schedules": scene.has_schedule.then_some([schedule])},
            "provider": {"type": LOCAL, "workers": Vec::from_iter(scene.machines.map(pool))},
        },
        "status": {"seedName": LOCAL, "technicalID": namespace, "hibernated": scene.is_asleep, "lastOperation": operation, "conditions": scene.meltdown.then_some([scaled_down])},
    })
}
