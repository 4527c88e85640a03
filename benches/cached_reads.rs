//! Latency of cached reads, and the server's memory, with 1,000 Shoots on a real API server.
//!
//! `cargo bench` prints a table, and fails if a target is missed.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use support::{Cluster, Fleet, KKP_VERSION, PROTOCOLS, REQUIRED_CONDITIONS, Server, eventually, fleet::TestShoot};

const SHOOTS: usize = 1000;
const MACHINES_PER_SHOOT: usize = 3;
const CLUSTERS: usize = 100;
const CALLS: usize = 3000;
const P99_TARGET: Duration = Duration::from_millis(5);
const MEMORY_TARGET_KIB: u64 = 50 * 1024;

/// An RPC, a note on it, and its request for each call.
type Read<'a> = (&'a str, &'a str, &'a dyn Fn(usize) -> Value);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cluster = Cluster::complete().await;
    let fleet = Fleet::on(&cluster).await;
    eprintln!("Creating {SHOOTS} Shoots with {MACHINES_PER_SHOOT} Machines each, and {CLUSTERS} KKP Clusters");
    let shoots: Vec<TestShoot> =
        stream::iter(0..SHOOTS).map(|index| add_shoot(&fleet, index)).buffered(16).collect().await;
    let clusters: Vec<String> =
        stream::iter(0..CLUSTERS).map(|index| add_cluster(&fleet, index)).buffered(16).collect().await;

    let id = fleet.id.as_str();
    let controllers = "mcm,shoot-state,worker-state,cluster-status";
    let args = [
        "--seed",
        id,
        "--worker-type",
        id,
        "--worker-name",
        id,
        "--kubermatic-version",
        KKP_VERSION,
        "--controllers",
        controllers,
    ];
    let started = Instant::now();
    let server = Server::spawn(&cluster.kubeconfig(), &fleet, &args, "info").await.ready().await;
    println!("Ready after {:.1?}", started.elapsed());
    eprintln!("Waiting for the controllers to settle");
    settle(&server).await;

    let reads: [Read; 4] = [
        ("GetMcmReplicas", "", &|call| shoots[call % SHOOTS].key.clone()),
        ("GetWorkerState", "", &|call| shoots[call % SHOOTS].key.clone()),
        ("GetCluster", "", &|call| json!({"name": clusters[call % CLUSTERS]})),
        ("ListWorkerStates", ", a page of 50", &|_| json!({"pageSize": 50})),
    ];
    let mut is_met = true;
    println!("\n| Read | Protocol | p50 | p99 |\n|---|---|---|---|");
    for (rpc, note, request) in reads {
        for protocol in PROTOCOLS {
            let api = server.api(protocol);
            let mut times = Vec::with_capacity(CALLS);
            for call in 0..CALLS {
                times.push(api.timed(rpc, request(call)).await);
            }
            times.sort();
            let (p50, p99) = (times[CALLS / 2], times[CALLS * 99 / 100]);
            println!(
                "| `{rpc}`{note} | {protocol:?} | {:.2} ms | {:.2} ms |",
                p50.as_secs_f64() * 1e3,
                p99.as_secs_f64() * 1e3
            );
            is_met &= p99 < P99_TARGET;
        }
    }
    let [resident, peak] = ["VmRSS", "VmHWM"].map(|field| server.memory_kib(field));
    println!("\nResident memory: {} MiB at the end, {} MiB at its peak", resident.div_ceil(1024), peak.div_ceil(1024));
    if is_met && peak < MEMORY_TARGET_KIB {
        return ExitCode::SUCCESS;
    }
    println!("A target is missed: p99 under {P99_TARGET:?}, and memory under {} MiB", MEMORY_TARGET_KIB / 1024);
    ExitCode::FAILURE
}

/// About as large as a production Shoot, whose pools and conditions make up most of its size.
async fn add_shoot(fleet: &Fleet, index: usize) -> TestShoot {
    let pool = |name: &str| {
        json!({
            "name": name, "minimum": 1, "maximum": 12, "maxSurge": 1, "maxUnavailable": 0, "cri": {"name": "containerd"},
            "machine": {"type": "large", "architecture": "amd64", "image": {"name": "gardenlinux", "version": "1877.4.0"}},
            "volume": {"size": "50Gi", "type": "standard"}, "zones": ["north-1a", "north-1b", "north-1c"],
        })
    };
    let condition = json!({
        "type": "ControlPlaneHealthy", "status": "True", "reason": "ControlPlaneRunning",
        "message": "All control plane components are healthy.",
        "lastTransitionTime": "2026-01-01T00:00:00Z", "lastUpdateTime": "2026-01-01T00:00:00Z",
    });
    let labels: Value =
        (0..5).map(|label| (format!("provider.extensions.gardener.cloud/type-{label}"), "true")).collect();
    let patch = json!({
        "metadata": {"labels": labels},
        "spec": {"provider": {"workers": (["system", "general", "batch"].map(pool))}},
        "status": {"conditions": vec![condition; 12]},
    });
    let shoot = fleet.shoot(&format!("s{index:04}"), patch).await;
    shoot.mcm(1).await;
    shoot.secret("ca", &"k".repeat(3000)).await;
    shoot.worker(json!({})).await;
    shoot.pool(&format!("{}-general-z1", shoot.control_plane), MACHINES_PER_SHOOT).await;
    shoot
}

async fn add_cluster(fleet: &Fleet, index: usize) -> String {
    let condition =
        json!({"status": "True", "kubermaticVersion": KKP_VERSION, "lastHeartbeatTime": "2026-01-01T00:00:00Z"});
    let conditions: Value = REQUIRED_CONDITIONS.into_iter().map(|r#type| (r#type, condition.clone())).collect();
    fleet.cluster(&format!("c{index}"), json!({"status": {"conditions": conditions}})).await.name
}

/// Waits until each Shoot has been backed up, each Worker has its state, and the counters rest.
async fn settle(server: &Server) {
    for written in (100..=SHOOTS).step_by(100) {
        eventually(async || {
            let log = server.process.output();
            let is_done = ["ShootState", "Worker"]
                .iter()
                .all(|kind| log.matches(&format!(r#""kind":"{kind}""#)).count() >= written);
            is_done.then_some(()).ok_or_else(|| format!("{written} writes of each kind"))
        })
        .await;
    }
    eventually(async || {
        let before = server.get("/metrics").await.text().await.unwrap();
        tokio::time::sleep(Duration::from_secs(2)).await;
        (server.get("/metrics").await.text().await.unwrap() == before)
            .then_some(())
            .ok_or("the controllers to rest".into())
    })
    .await;
}
