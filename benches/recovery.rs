//! How long the sandbox takes from the request for a recovery to an API server that answers.
//!
//! `cargo bench --bench recovery` prints a table, and fails if the target is missed.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use http::Method;
use serde_json::Value;
use support::{Kube, Sandbox, drill::Drill, scratch_dir};

const ROUNDS: usize = 3;
const TARGET: Duration = Duration::from_mins(1);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    println!("| The API server answers | Restore has succeeded |\n|---|---|");
    let mut is_met = true;
    for _ in 0..ROUNDS {
        let [answers, succeeded] = recover().await;
        println!("| {answers:.1?} | {succeeded:.1?} |");
        is_met &= answers < TARGET;
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn recover() -> [Duration; 2] {
    let home = scratch_dir();
    let sandbox = Sandbox::without_demo(home.path()).await;
    let drill = Drill::prepare(&sandbox).await;
    drill.outage("down").await;
    drill.can_be_recovered().await;

    let started = Instant::now();
    sandbox.api.ok("RecoverShoot", Drill::key()).await;
    let saved = drill.secret("saved").path();
    let read = || drill.inside.client.request::<Value>(Kube::build(&Method::GET, &saved, &Value::Null));
    while !matches!(tokio::time::timeout(Duration::from_secs(1), read()).await, Ok(Ok(_))) {
        assert!(started.elapsed() < support::DEADLINE, "the API server does not answer");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let answers = started.elapsed();
    drill.shoot.ends("Restore", "Succeeded").await;
    [answers, started.elapsed()]
}
