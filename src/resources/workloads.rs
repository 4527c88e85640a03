//! Deployments and StatefulSets.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Kind, Object, Watch, view};

pub const MCM_DEPLOYMENT_NAME: &str = "machine-controller-manager";
/// Present, with any value, while dependency-watchdog holds a Deployment down.
pub const MELTDOWN_ANNOTATION: &str = "dependency-watchdog.gardener.cloud/meltdown-protection-active";

view! {
    /// The Deployment of a Shoot's machine-controller-manager.
    McmDeployment { spec: WorkloadSpec }
}

impl McmDeployment {
    pub fn is_meltdown_protected(&self) -> bool {
        self.metadata.annotation(MELTDOWN_ANNOTATION).is_some()
    }
}

impl Object for McmDeployment {
    const KIND: Kind = Deployment::KIND;
    const WATCH: Watch = Watch::Named(MCM_DEPLOYMENT_NAME);
}

view! {
    /// The Deployment that shows that KKP runs on a seed.
    KkpControllers {}
}

impl Object for KkpControllers {
    const KIND: Kind = Deployment::KIND;
    const WATCH: Watch = Watch::Named("kubermatic-seed-controller-manager");
}

view! {
    Deployment { spec: WorkloadSpec, status: WorkloadStatus }
}

impl Object for Deployment {
    const KIND: Kind = Kind::namespaced("apps/v1", "Deployment", "deployments");
}

view! {
    StatefulSet { spec: WorkloadSpec, status: WorkloadStatus }
}

impl Object for StatefulSet {
    const KIND: Kind = Kind::namespaced("apps/v1", "StatefulSet", "statefulsets");
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    pub replicas: i32,
    pub updated_replicas: i32,
    pub ready_replicas: i32,
    pub available_replicas: i32,
    /// Of a StatefulSet only.
    pub current_replicas: i32,
}
