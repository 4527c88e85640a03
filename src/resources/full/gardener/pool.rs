//! A Shoot's worker pools, as the user describes them.

use std::collections::BTreeMap;

use k8s_openapi::{api::core::v1::Taint, apimachinery::pkg::util::intstr::IntOrString};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::kubernetes::{Kubelet, Setting};

/// A group of machines that are alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pool {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub machine: PoolMachine,
    pub minimum: Option<i32>,
    pub maximum: Option<i32>,
    pub max_surge: Option<IntOrString>,
    pub max_unavailable: Option<IntOrString>,
    pub zones: Option<Vec<String>>,
    /// These and the annotations and taints go on the nodes.
    pub labels: Option<BTreeMap<String, String>>,
    pub annotations: Option<BTreeMap<String, String>>,
    pub taints: Option<Vec<Taint>>,
    pub cri: Option<ContainerInterface>,
    pub kubernetes: Option<PoolKubernetes>,
    /// The root disk.
    pub volume: Option<Volume>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data_volumes: Vec<Volume>,
    pub provider_config: Option<Value>,
    /// Only carried to the Worker.
    pub machine_controller_manager: Option<Value>,
    /// cluster-autoscaler's options for this pool. A Worker has their numbers as text.
    pub cluster_autoscaler: Option<BTreeMap<String, Setting>>,
    pub update_strategy: Option<String>,
    /// The autoscaler prefers the pools with the highest.
    pub priority: Option<i32>,
    pub system_components: Option<PoolSystemComponents>,
    /// The kernel's settings on its machines.
    pub sysctls: Option<BTreeMap<String, Setting>>,
    /// Further CAs that its machines trust, in PEM.
    pub ca_bundle: Option<String>,
}

/// Whether the Pods of the cluster's own components may run in a pool, as they may by default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PoolSystemComponents {
    pub allow: Option<bool>,
}

impl Pool {
    /// Whether the Pods of the cluster's own components may run on its nodes.
    pub fn allows_system_components(&self) -> bool {
        self.system_components.as_ref().is_none_or(|components| components.allow != Some(false))
    }

    /// The pool's own version of Kubernetes. Without one, it follows the control plane.
    pub fn kubernetes_version(&self) -> Option<&str> {
        self.kubernetes.as_ref()?.version.as_deref().filter(|version| !version.is_empty())
    }
}

/// The hardware and operating system of a pool's machines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolMachine {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub r#type: String,
    pub architecture: Option<String>,
    pub image: PoolImage,
}

/// One of the CloudProfile's machine images.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolImage {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub provider_config: Option<Value>,
}

/// The container runtime on a pool's nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerInterface {
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub container_runtimes: Vec<ContainerRuntime>,
}

/// A further runtime, such as gVisor, that an extension installs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerRuntime {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub r#type: String,
    pub provider_config: Option<Value>,
}

/// What a pool does not take from the Shoot's `spec.kubernetes`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolKubernetes {
    pub version: Option<String>,
    pub kubelet: Option<Kubelet>,
}

/// A disk of each machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Volume {
    pub name: Option<String>,
    pub r#type: Option<String>,
    /// A quantity such as `50Gi`. It goes into the pool's hash as it is written.
    pub size: Option<String>,
    pub encrypted: Option<bool>,
}
