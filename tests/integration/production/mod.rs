//! What a deployment needs: replicas, faults, limits, TLS, and seeds that come and go.

mod faults;
mod kubeconfigs;
mod limits;
mod replicas;
mod resuming;
mod seeds;
mod tls;

use serde_json::json;

use crate::support::{Object, Proxy};

/// Gives controller `mcm` exactly one write to make.
async fn drift(mcm: &Object) {
    mcm.patch(json!({"spec": {"replicas": 0}})).await;
}

async fn corrected(mcm: &Object) {
    mcm.becomes(json!({"spec": {"replicas": 1}})).await;
}

fn scalings(proxy: &Proxy) -> usize {
    proxy.writes().iter().filter(|write| write.ends_with("/scale")).count()
}
