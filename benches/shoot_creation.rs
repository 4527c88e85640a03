//! How long the sandbox takes from a new Shoot to a kubeconfig that works.
//!
//! `cargo bench --bench shoot_creation` prints a table, and fails if the target is missed.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use support::{CORE, PROJECT, Sandbox, reference_documents, scratch_dir};

const ROUNDS: usize = 3;
const TARGET: Duration = Duration::from_secs(30);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let home = scratch_dir();
    let sandbox = Sandbox::start(home.path(), &[]).await;
    let own = ("examples/shoot.yaml", vec![serde_saphyr::from_str(include_str!("../examples/shoot.yaml")).unwrap()]);
    let gardeners = ["shoot.yaml", "shoot-workerless.yaml"]
        .map(|file| (file, reference_documents(&format!("examples/gardener/provider-local/{file}"))));
    println!("| Shoot | Working kubeconfig | Create has succeeded |\n|---|---|---|");
    let mut is_met = true;
    for (file, documents) in [own].into_iter().chain(gardeners) {
        let Some(manifest) = documents.first() else { continue };
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            times.push(create_and_delete(&sandbox, manifest).await);
        }
        let range = |column: usize| {
            let all = || times.iter().map(|round| round[column]);
            format!("{:.1?} to {:.1?}", all().min().unwrap(), all().max().unwrap())
        };
        println!("| `{file}` | {} | {} |", range(0), range(1));
        is_met &= times.iter().all(|[usable, _]| *usable < TARGET);
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn create_and_delete(sandbox: &Sandbox, manifest: &Value) -> [Duration; 2] {
    let (name, started) = (manifest["metadata"]["name"].as_str().unwrap(), Instant::now());
    let shoot = sandbox.kube.object(CORE, "Shoot", PROJECT, name).create(manifest.clone()).await;
    sandbox.enter(name).await.object("v1", "Secret", "default", "proof").create(json!({})).await;
    let usable = started.elapsed();
    shoot.becomes(json!({"status": {"lastOperation": {"state": "Succeeded"}}})).await;
    let times = [usable, started.elapsed()];
    shoot.confirm_and_delete().await;
    shoot.disappears().await;
    times
}
