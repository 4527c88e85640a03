//! The demo's Shoots, with their control planes and machines.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{
    Demo,
    garden::{KUBERNETES_VERSION, OLD_KUBERNETES_VERSION, PROJECT_NAMESPACE},
    workload,
};
use crate::{
    resources::{
        Object,
        extensions::Worker,
        gardener::Shoot,
        json,
        kubernetes::Secret,
        machines::{Machine, MachineDeployment, MachineSet},
        workloads::{Deployment, MCM_DEPLOYMENT_NAME, MELTDOWN_ANNOTATION},
    },
    sandbox::LOCAL,
};

const PROVIDER_ERROR: &str = "Simulated cloud error: 403 QuotaExceeded: the limit of 8 CPUs in region local is reached";

#[derive(Clone, Copy)]
struct Story {
    name: &'static str,
    version: &'static str,
    wants_sleep: bool,
    is_asleep: bool,
    /// The type and state of the last operation.
    operation: (&'static str, &'static str),
    /// `None` for a workerless Shoot.
    pool: Option<Pool>,
    mcm_replicas: i32,
    meltdown: bool,
}

/// Machines that are wanted; and those that are current, outdated or failing.
#[derive(Clone, Copy)]
struct Pool {
    wanted: usize,
    current: usize,
    outdated: usize,
    failing: usize,
}

const fn steady(machines: usize) -> Pool {
    Pool { wanted: machines, current: machines, outdated: 0, failing: 0 }
}

const HEALTHY: Story = Story {
    name: "healthy",
    version: KUBERNETES_VERSION,
    wants_sleep: false,
    is_asleep: false,
    operation: ("Reconcile", "Succeeded"),
    pool: Some(steady(3)),
    mcm_replicas: 1,
    meltdown: false,
};
const BUSY: Story = Story { operation: ("Reconcile", "Processing"), ..HEALTHY };

const STORIES: [Story; 12] = [
    HEALTHY,
    Story { name: "large", version: OLD_KUBERNETES_VERSION, pool: Some(steady(12)), ..HEALTHY },
    Story { name: "empty", pool: Some(steady(0)), ..HEALTHY },
    Story { name: "workerless", pool: None, ..HEALTHY },
    Story {
        name: "creating",
        operation: ("Create", "Processing"),
        pool: Some(Pool { wanted: 3, ..steady(1) }),
        ..BUSY
    },
    Story { name: "hibernated", wants_sleep: true, is_asleep: true, pool: Some(steady(0)), mcm_replicas: 0, ..HEALTHY },
    Story { name: "hibernating", wants_sleep: true, pool: Some(Pool { wanted: 0, ..steady(1) }), ..BUSY },
    Story { name: "waking", is_asleep: true, pool: Some(Pool { wanted: 2, ..steady(0) }), ..BUSY },
    Story {
        name: "restoring",
        operation: ("Restore", "Processing"),
        pool: Some(Pool { wanted: 2, ..steady(0) }),
        mcm_replicas: 0,
        ..BUSY
    },
    Story { name: "rolling", pool: Some(Pool { wanted: 5, outdated: 3, ..steady(2) }), ..BUSY },
    Story {
        name: "failing",
        operation: ("Reconcile", "Error"),
        pool: Some(Pool { wanted: 3, failing: 1, ..steady(2) }),
        ..HEALTHY
    },
    Story { name: "meltdown", mcm_replicas: 0, meltdown: true, ..HEALTHY },
];

pub async fn load(demo: Demo<'_>) -> Result<()> {
    try_join_all(STORIES.map(|story| add_shoot(demo, story))).await.map(drop)
}

async fn add_shoot(demo: Demo<'_>, story: Story) -> Result<()> {
    let Story { name, operation: (r#type, state), .. } = story;
    let namespace = format!("shoot--{LOCAL}--{name}");
    demo.add_namespace(&namespace).await?;
    for secret in ["ca", "ca-etcd", "service-account-key"] {
        let labels = json!({"name": secret, "persist": "true", "managed-by": "secrets-manager"});
        let data = json!({"key": BASE64_STANDARD.encode("simulated")});
        demo.add(&Secret::KIND, &namespace, secret, json!({"metadata": {"labels": labels}, "data": data})).await?;
    }

    let progress = if state == "Succeeded" { 100 } else { 60 };
    let operation = json!({"type": r#type, "state": state, "progress": progress, "description": "Simulated"});
    let mut pools = Vec::new();
    if let Some(pool) = story.pool {
        let mut mcm = workload(MCM_DEPLOYMENT_NAME, story.mcm_replicas);
        json_patch::merge(
            &mut mcm,
            &json!({"metadata": {"annotations": {MELTDOWN_ANNOTATION: story.meltdown.then_some("")}}}),
        );
        demo.add(&Deployment::KIND, &namespace, MCM_DEPLOYMENT_NAME, mcm).await?;
        add_machines(demo, &namespace, pool).await?;
        let size = pool.wanted.max(1);
        let machine = json!({"type": LOCAL, "image": {"name": LOCAL, "version": "1.0.0"}});
        pools.push(json!({"name": "pool", "minimum": pool.wanted, "maximum": size, "machine": machine}));
        let worker = json!({"spec": {"type": LOCAL, "region": LOCAL}, "status": {"lastOperation": operation}});
        demo.add(&Worker::KIND, &namespace, name, worker).await?;
    }

    let shoot = json!({
        "spec": {
            "cloudProfile": {"kind": "CloudProfile", "name": LOCAL},
            "credentialsBindingName": LOCAL,
            "region": LOCAL,
            "seedName": LOCAL,
            "kubernetes": {"version": story.version},
            "maintenance": {"timeWindow": {"begin": "020000+0000", "end": "030000+0000"}},
            "hibernation": {"enabled": story.wants_sleep},
            "provider": {"type": LOCAL, "workers": pools},
        },
        "status": {"seedName": LOCAL, "technicalID": namespace, "hibernated": story.is_asleep, "lastOperation": operation},
    });
    demo.add(&Shoot::KIND, PROJECT_NAMESPACE, name, shoot).await.map(drop)
}

async fn add_machines(demo: Demo<'_>, namespace: &str, pool: Pool) -> Result<()> {
    let name = format!("{namespace}-pool-z1");
    let (ready, updated) = (pool.current + pool.outdated, pool.current + pool.failing);
    let status = json!({"replicas": ready + pool.failing, "updatedReplicas": updated, "readyReplicas": ready, "availableReplicas": ready});
    let deployment = json!({"spec": {"replicas": pool.wanted}, "status": status});
    let deployment = demo.add(&MachineDeployment::KIND, namespace, &name, deployment).await?;
    let owned_by = |owner: &Value, node: Option<&str>| {
        let reference = json!({
            "apiVersion": owner.get("apiVersion"), "kind": owner.get("kind"), "controller": true,
            "name": json::text(owner, "/metadata/name"), "uid": json::text(owner, "/metadata/uid"),
        });
        json!({"labels": {"name": name, "node": node}, "ownerReferences": [reference]})
    };

    let old_set = (pool.outdated > 0).then_some(("old", pool.outdated, 0));
    for (revision, running, failing) in old_set.into_iter().chain([("new", pool.current, pool.failing)]) {
        let set_name = format!("{name}-{revision}");
        let set = json!({
            "metadata": owned_by(&deployment, None),
            "spec": {"replicas": running + failing},
            "status": {"replicas": running + failing, "readyReplicas": running},
        });
        let set = demo.add(&MachineSet::KIND, namespace, &set_name, set).await?;
        for index in 0..running + failing {
            let machine_name = format!("{set_name}-{index}");
            let machine = if index < running {
                json!({
                    "metadata": owned_by(&set, Some(&format!("{revision}-node-{index}"))),
                    "spec": {"providerID": format!("simulated://{machine_name}")},
                    "status": {"currentStatus": {"phase": "Running"}, "lastOperation": {"type": "Create", "state": "Successful"}},
                })
            } else {
                let failed = json!({"type": "Create", "state": "Failed", "errorCode": "ResourceExhausted", "description": PROVIDER_ERROR});
                let status = json!({"currentStatus": {"phase": "CrashLoopBackOff"}, "lastOperation": failed});
                json!({"metadata": owned_by(&set, None), "spec": {}, "status": status})
            };
            demo.add(&Machine::KIND, namespace, &machine_name, machine).await?;
        }
    }
    Ok(())
}
