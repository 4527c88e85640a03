//! Deployments and StatefulSets.

use serde::Deserialize;

use super::{Kind, View, Watch, view};
use crate::resources::annotations::MELTDOWN_ANNOTATION;

/// The name of MCM's Deployment in a control plane's namespace.
pub const MCM_DEPLOYMENT_NAME: &str = "machine-controller-manager";

view! {
    /// The Deployment of a Shoot's machine-controller-manager.
    McmDeployment { spec: WorkloadSpec }
}

impl McmDeployment {
    /// Whether dependency-watchdog has taken over the replica count.
    pub fn is_meltdown_protected(&self) -> bool {
        self.metadata.annotation(MELTDOWN_ANNOTATION).is_some()
    }
}

impl View for McmDeployment {
    const KIND: Kind = Deployment::KIND;
    const WATCH: Watch = Watch::Named(MCM_DEPLOYMENT_NAME);
}

view! {
    /// The Deployment that shows that KKP runs on a seed.
    KkpControllers {}
}

impl View for KkpControllers {
    const KIND: Kind = Deployment::KIND;
    const WATCH: Watch = Watch::Named("kubermatic-seed-controller-manager");
}

view! {
    /// The counts of any Deployment.
    Deployment { spec: WorkloadSpec, status: WorkloadStatus }
}

impl View for Deployment {
    const KIND: Kind = Kind::namespaced("apps/v1", "Deployment", "deployments");
}

view! {
    /// The counts of any StatefulSet.
    StatefulSet { spec: WorkloadSpec, status: WorkloadStatus }
}

impl View for StatefulSet {
    const KIND: Kind = Kind::namespaced("apps/v1", "StatefulSet", "statefulsets");
}

/// How many Pods a Deployment or a StatefulSet asks for.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct WorkloadSpec {
    pub replicas: i32,
}

impl Default for WorkloadSpec {
    /// Kubernetes' own default, for a manifest that has not been through an API server.
    fn default() -> Self {
        Self { replicas: 1 }
    }
}

/// How many Pods a Deployment or a StatefulSet has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    pub replicas: i32,
    pub updated_replicas: i32,
    pub ready_replicas: i32,
    pub available_replicas: i32,
    /// Only a StatefulSet reports this.
    pub current_replicas: i32,
}
