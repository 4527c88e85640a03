//! The garden controllers. With `ESPALIER_TEST_KUBECONFIG`, these run against an existing cluster.

mod bindings;
mod commands;
mod csr;
mod forecast;
mod hibernation;
mod installations;
mod maintenance;
mod plant;
mod project;
mod project_stale;
mod protection;
mod running;
mod seeds;
mod shadow;
mod shoots;
mod start_up;

use serde_json::{Value, json};

const OPERATION: &str = "gardener.cloud/operation";

fn annotated(name: &str, value: impl serde::Serialize) -> Value {
    json!({"metadata": {"annotations": {name: value}}})
}

fn held_by(finalizers: &[&str]) -> Value {
    json!({"metadata": {"finalizers": (!finalizers.is_empty()).then_some(finalizers)}})
}
