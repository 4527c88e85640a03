//! The garden controllers. With `ESPALIER_TEST_KUBECONFIG`, these run against an existing cluster.
//!
//! For one that lacks Plants or today's kinds, add `--skip garden::plant` or `--skip in_a_current_garden`.

mod bindings;
mod commands;
mod confirmation;
mod controller_registration;
mod csr;
mod forecast;
mod hibernation;
mod maintenance;
mod plant;
mod project;
mod project_stale;
mod protection;
mod references;
mod running;
mod seeds;
mod shadow;
mod shoots;
mod start_up;
mod vanishing;

use serde_json::{Value, json};

const OPERATION: &str = "gardener.cloud/operation";

fn annotated(name: &str, value: impl serde::Serialize) -> Value {
    json!({"metadata": {"annotations": {name: value}}})
}

fn held_by(finalizers: &[&str]) -> Value {
    json!({"metadata": {"finalizers": (!finalizers.is_empty()).then_some(finalizers)}})
}
