//! What runs inside a Shoot so that it works as a cluster. The Shoot's resource manager keeps these objects there.
//!
//! The network between Pods and the drivers of disks are not among them, since extensions bring those.

mod basics;
pub mod coredns;
mod konnectivity_agent;
pub mod kube_proxy;
pub mod kubernetes_service;
pub mod metrics_server;
mod workload;

use std::sync::Arc;

use serde_json::Value;

use super::{
    pass::Pass,
    plan::{Progress, all},
};
use crate::{
    error::Result,
    rules::{
        apply::{Component, Desired, LiveObjects},
        manifests::managed,
    },
};

/// The ManagedResource with the Secrets that node agents read.
pub const NODE_AGENT_RESOURCE: &str = "shoot-gardener-node-agent";

/// Gives the manifests of one part.
type Manifests = fn(Pass<'_>) -> Progress<Vec<Value>>;

/// The name of each part's ManagedResource, and its manifests.
const PARTS: [(&str, Manifests); 5] = [
    ("shoot-core-system", |pass| Ok(basics::manifests(pass))),
    ("shoot-core-kube-proxy", kube_proxy::manifests),
    ("shoot-core-coredns", coredns::manifests),
    ("shoot-core-metrics-server", metrics_server::manifests),
    ("shoot-core-konnectivity-agent", konnectivity_agent::manifests),
];

/// The names of the ManagedResources that every Shoot with nodes has.
pub fn resource_names() -> impl Iterator<Item = &'static str> {
    PARTS.into_iter().map(|(name, _)| name).chain([NODE_AGENT_RESOURCE])
}

/// Hands all parts to the resource manager. It does not wait, since their Pods need the nodes that come later.
pub fn deploy(pass: Pass<'_>) -> Progress {
    let parts = PARTS.map(|(name, manifests)| keep_in_shoot(pass, name, manifests(pass)?));
    all(parts.into_iter().chain([kubernetes_service::provide(pass)]))
}

/// Writes the ManagedResource of this name.
pub fn keep_in_shoot(pass: Pass<'_>, name: &'static str, manifests: Vec<Value>) -> Progress {
    pass.seed().apply(Arc::new(InShoot { name, manifests }))
}

struct InShoot {
    name: &'static str,
    manifests: Vec<Value>,
}

impl Component for InShoot {
    fn name(&self) -> &str {
        self.name
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        Ok(managed::in_shoot(self.name, &self.manifests, live)?.into())
    }
}
