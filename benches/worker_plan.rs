//! How long a Worker of 80 pools in 3 zones takes to plan, and what reconciling it unchanged writes.
//!
//! `cargo bench --bench worker_plan` prints both, and fails if a target is missed.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::{
    hint::black_box,
    process::ExitCode,
    time::{Duration, Instant},
};

use espalier::worker::{Failure, Pool, Provider, preview};
use serde_json::{Value, json};
use support::{Cluster, Fleet, eventually, scratch_dir};

const EXTENSIONS: &str = "extensions.gardener.cloud/v1alpha1";
const POOLS: usize = 80;
const RUNS: usize = 100;
const TARGET: Duration = Duration::from_millis(50);

struct Cloud;

impl Provider for Cloud {
    fn provider_spec(&self, pool: Pool<'_>, zone: &str) -> Result<Value, Failure> {
        Ok(json!({"flavor": pool.spec["machineType"], "config": pool.spec["providerConfig"], "zone": zone}))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let pool = |index| {
        json!({
            "name": format!("p{index}"), "minimum": 0, "maximum": 10, "maxSurge": "25%", "maxUnavailable": 0,
            "zones": ["a", "b", "c"], "machineType": "large", "machineImage": {"name": "os", "version": "1.2.0"},
            "labels": {"team": "a", "tier": "batch"}, "taints": [{"key": "dedicated", "effect": "NoSchedule"}],
            "providerConfig": {"disk": {"iops": 3000}}, "nodeAgentSecretName": format!("gardener-node-agent-p{index}"),
            "userDataSecretRef": {"name": "user-data", "key": "key"},
        })
    };
    let pools: Value = (0..POOLS).map(pool).collect();
    let worker =
        json!({"spec": {"type": "f0", "region": "north", "secretRef": {"name": "cloudprovider"}, "pools": pools}});
    let time = |_| {
        let started = Instant::now();
        assert_eq!(preview(&Cloud, black_box(&worker), &Value::Null).unwrap().len(), POOLS * 3 * 2);
        started.elapsed()
    };
    let mut times: Vec<Duration> = (0..RUNS).map(time).collect();
    times.sort();
    println!("Planning {POOLS} pools in 3 zones: median {:.1?}, slowest {:.1?}", times[RUNS / 2], times[RUNS - 1]);

    let cloud = scratch_dir();
    let cluster = Cluster::with_cloud(cloud.path()).await;
    let fleet = Fleet::on(&cluster).await;
    let shoot = fleet.shoot("large", json!({})).await;
    shoot.secret("user-data", "simulated").await;
    shoot.mcm(1).await;
    let snapshot = json!({"spec": {"shoot": {}, "seed": {}, "cloudProfile": {}}});
    shoot.seed.object(EXTENSIONS, "Cluster", "", &shoot.control_plane).create(snapshot).await;
    let worker = shoot.add(EXTENSIONS, "Worker", "large", worker).await;
    let _server = fleet.serve(&["--controllers", "worker"]).await;
    eventually(async || (fleet.proxy.writes().len() > POOLS * 3 * 2).then_some(()).ok_or("the classes".into())).await;
    let succeeded = |r#type| json!({"status": {"lastOperation": {"type": r#type, "state": "Succeeded"}}});
    worker.becomes(succeeded("Create")).await;

    let (earlier, started) = (fleet.proxy.writes().len(), Instant::now());
    worker.annotate("gardener.cloud/operation", "reconcile").await;
    worker.becomes(succeeded("Reconcile")).await;
    let writes = fleet.proxy.writes().split_off(earlier);
    let own = writes.iter().filter(|write| write.contains(&worker.path())).count();
    println!(
        "Reconciling it unchanged: {:.1?}, {own} writes to the Worker, {} to anything else",
        started.elapsed(),
        writes.len() - own
    );
    if times[RUNS - 1] < TARGET && own == writes.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
