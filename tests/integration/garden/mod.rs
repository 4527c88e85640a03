//! The garden controllers. These tests run on CRDs, or with `ESPALIER_PEERS_DIR` behind Gardener's own API server.
//!
//! With `ESPALIER_TEST_KUBECONFIG`, they run against an existing cluster. Those that take `Garden::of_crds` always run
//! on CRDs of their own.

mod bindings;
mod clean_up;
mod commands;
mod confirmation;
mod controller_registration;
pub mod csr;
mod earlier_rights;
mod extension_cluster_role;
mod forecast;
mod hibernation;
mod maintenance;
mod managed_seed_set;
mod named_objects;
mod plant;
mod project;
mod project_stale;
mod protection;
mod references;
pub mod rollout;
mod running;
mod seeds;
mod self_hosted;
mod shadow;
mod shoots;
mod start_up;
mod upkeep;
mod vanishing;

use serde_json::{Value, json};

const OPERATION: &str = "gardener.cloud/operation";

fn annotated(name: &str, value: impl serde::Serialize) -> Value {
    json!({"metadata": {"annotations": {name: value}}})
}

fn held_by(finalizers: &[&str]) -> Value {
    json!({"metadata": {"finalizers": (!finalizers.is_empty()).then_some(finalizers)}})
}
