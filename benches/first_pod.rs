//! How long the sandbox with real nodes takes from `kubectl apply` of a Shoot to a running Pod.
//!
//! `cargo bench --bench first_pod` prints the times, and fails if the target is missed. It needs `busybox`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use serde_json::json;
use support::{BUSYBOX, CORE, PROJECT, Sandbox, scratch_dir};

const ROUNDS: usize = 3;
const TARGET: Duration = Duration::from_secs(45);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let home = scratch_dir();
    let sandbox = Sandbox::with_real_nodes(home.path()).await;
    let mut is_met = true;
    for _ in 0..ROUNDS {
        let time = first_pod(&sandbox).await;
        println!("A Pod runs after {time:.1?}");
        is_met &= time < TARGET;
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn first_pod(sandbox: &Sandbox) -> Duration {
    let started = Instant::now();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shoot.yaml");
    sandbox.run(&format!(". ~/.espalier/sandbox/env; kubectl apply -f '{example}'")).await;
    let inside = sandbox.enter("mine").await;
    inside.object("v1", "ServiceAccount", "default", "default").gets("/metadata/uid").await;
    let pod = json!({"spec": {"containers": [{"name": "first", "image": BUSYBOX}]}});
    let pod = inside.object("v1", "Pod", "default", "first").create(pod).await;
    pod.becomes(json!({"status": {"phase": "Running"}})).await;
    let time = started.elapsed();

    let shoot = sandbox.kube.object(CORE, "Shoot", PROJECT, "mine");
    shoot.confirm_and_delete().await;
    shoot.disappears().await;
    time
}
