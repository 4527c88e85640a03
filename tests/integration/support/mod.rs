//! What the tests and the benchmark share.
//!
//! Most tests share one cluster. Each has a [`Fleet`] of its own in it, with its own namespaces,
//! seed name, Worker type and worker name, and its own `espalier serve`.

mod api;
mod cluster;
pub mod drill;
pub mod fleet;
mod garden;
mod hosting;
pub mod images;
mod keys;
mod kube;
mod master_and_seed;
pub mod naming;
pub mod peers;
mod process;
mod proxy;
mod reference;
mod sandbox;
mod series;
mod server;
mod transcript;
mod upkeep;
mod watch;

use std::time::{Duration, Instant};

pub use api::{Api, PROTOCOLS, Protocol, descriptors, method};
pub use cluster::{Cluster, own_crds};
pub use fleet::{Fleet, KKP_VERSION, REQUIRED_CONDITIONS, operation, workload};
pub use garden::{CORE, Garden, MANAGER_LEASE, ago, condition};
pub use keys::AgeKey;
pub use kube::{Kube, Object};
pub use master_and_seed::{KUBERMATIC, MasterAndSeed};
pub use process::{Process, Ran, espalier, espalier_after, example, program, scratch_dir};
pub use proxy::{Fault, Proxy};
pub use reference::{observed, reference_documents, reference_path};
pub use sandbox::{BUSYBOX, PROJECT, Sandbox, no_process_is_left_in, processes_in};
use serde_json::Value;
pub use series::series;
pub use server::Server;
pub use transcript::follow;

/// Enough for three sandboxes that share two slow cores. It stays below the controllers' timers of
/// three minutes and more, so that those cannot hide a missed event.
pub const DEADLINE: Duration = Duration::from_secs(170);

/// Polls until `check` succeeds. Its last error says what was still missing.
pub async fn eventually<T>(check: impl AsyncFn() -> Result<T, String>) -> T {
    within(DEADLINE, check).await
}

/// Like [`eventually`], for what takes real programs longer.
pub async fn within<T>(deadline: Duration, check: impl AsyncFn() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match check().await {
            Ok(value) => return value,
            Err(missing) => assert!(started.elapsed() < deadline, "gave up waiting: {missing}"),
        }
        // A long wait must not take the cores from what it waits for.
        tokio::time::sleep((started.elapsed() / 10).clamp(Duration::from_millis(25), Duration::from_secs(1))).await;
    }
}

/// Whether `actual` has everything in `expected`. Lists must match in length; `null` means absent.
pub fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_) | Value::Null, Value::Object(members)) => {
            members.iter().all(|(name, it)| includes(&actual[name], it))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| includes(a, e))
        }
        (Value::Number(actual), Value::Number(expected)) => actual.as_f64() == expected.as_f64(),
        _ => actual == expected,
    }
}

#[track_caller]
pub fn assert_includes(actual: &Value, expected: &Value) {
    assert!(includes(actual, expected), "expected {expected:#}\nwithin {actual:#}");
}

pub fn merged(mut base: Value, patch: &Value) -> Value {
    json_patch::merge(&mut base, patch);
    base
}
