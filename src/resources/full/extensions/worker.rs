//! The Worker, which asks a provider for a Shoot's machines.

use std::collections::BTreeMap;

use k8s_openapi::{api::core::v1::Taint, apimachinery::pkg::util::intstr::IntOrString};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::common::{EXTENSIONS, NamedResourceReference, SecretReference, extension_spec, extension_status};
use crate::resources::full::{ObjectMeta, Time, resources};

/// The worker pools of one Shoot, as a request to its provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Worker {
    pub metadata: ObjectMeta,
    pub spec: WorkerSpec,
    pub status: WorkerStatus,
}

resources! {
    Worker: namespaced(EXTENSIONS, "workers");
}

extension_spec! {
    /// The machines that a Shoot wants.
    WorkerSpec {
        region: String,
        /// The cloud's credentials.
        secret_ref: SecretReference,
        /// The `status.providerStatus` of the Infrastructure.
        infrastructure_provider_status: Option<Value>,
        ssh_public_key: Option<k8s_openapi::ByteString>,
        pools: Vec<WorkerPool>,
    }
}

/// A group of machines that are all alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkerPool {
    pub name: String,
    pub machine_type: String,
    pub machine_image: MachineImage,
    pub architecture: Option<String>,
    /// The version of the pool's kubelets.
    pub kubernetes_version: Option<String>,
    pub zones: Option<Vec<String>>,
    /// The fewest machines, in all zones together.
    pub minimum: u32,
    /// The most machines, in all zones together.
    pub maximum: u32,
    /// How many machines a rollout may add, as a count or a percentage.
    pub max_surge: Option<IntOrString>,
    /// How many machines a rollout may take away, as a count or a percentage.
    pub max_unavailable: Option<IntOrString>,
    /// cluster-autoscaler grows pools of a higher priority first.
    pub priority: Option<i32>,
    /// `AutoRollingUpdate`, which is the default, or one of the strategies that update machines in place.
    pub update_strategy: Option<String>,
    /// The labels of the pool's Nodes.
    pub labels: Option<BTreeMap<String, String>>,
    /// The annotations of the pool's Nodes.
    pub annotations: Option<BTreeMap<String, String>>,
    /// The taints of the pool's Nodes.
    pub taints: Option<Vec<Taint>>,
    /// The root disk.
    pub volume: Option<Volume>,
    pub data_volumes: Option<Vec<Volume>>,
    /// The seed's agent puts into this name a hash of all that needs new nodes.
    pub node_agent_secret_name: Option<String>,
    /// What a new machine boots from.
    pub user_data_secret_ref: SecretKeySelector,
    pub node_template: Option<NodeCapacity>,
    /// Settings that only the provider understands.
    pub provider_config: Option<Value>,
    pub machine_controller_manager: Option<McmSettings>,
    /// cluster-autoscaler's options for this pool, by their names in a Shoot.
    pub cluster_autoscaler: Option<BTreeMap<String, String>>,
}

/// The operating system of a pool's machines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineImage {
    pub name: String,
    pub version: String,
}

/// One disk of a machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Volume {
    pub name: Option<String>,
    pub r#type: Option<String>,
    pub size: String,
    pub encrypted: Option<bool>,
}

/// One value of a Secret in the Worker's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretKeySelector {
    pub name: String,
    pub key: String,
}

/// What a Node of a pool offers, so that cluster-autoscaler can grow the pool from zero.
///
/// The quantities are only carried, and may be numbers or text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeCapacity {
    pub capacity: BTreeMap<String, Value>,
    /// Resources that no hardware stands behind.
    pub virtual_capacity: Option<BTreeMap<String, Value>>,
}

/// How the machine-controller-manager treats a pool's machines. The timeouts are in Go's form, such as `1h30m`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct McmSettings {
    pub machine_drain_timeout: Option<String>,
    pub machine_health_timeout: Option<String>,
    pub machine_creation_timeout: Option<String>,
    pub machine_preserve_timeout: Option<String>,
    pub in_place_update_timeout: Option<String>,
    pub disable_health_timeout: Option<bool>,
    pub max_evict_retries: Option<i32>,
    pub auto_preserve_failed_machine_max: Option<i32>,
    /// The conditions of a Node that count as unhealthy while they are true.
    pub node_conditions: Option<Vec<String>>,
}

extension_status! {
    /// What a provider has made of a Worker.
    WorkerStatus {
        /// The groups that cluster-autoscaler scales.
        machine_deployments: Option<Vec<MachineDeploymentBounds>>,
        /// The seed's agent deploys cluster-autoscaler once this has moved on.
        machine_deployments_last_update_time: Option<Time>,
    }
}

/// The counts within which cluster-autoscaler may scale one MachineDeployment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineDeploymentBounds {
    pub name: String,
    pub minimum: i64,
    pub maximum: i64,
    pub priority: Option<i32>,
}
