//! The Machines of KKP's machine-controller, which live inside each user cluster.

use jiff::Timestamp;
use serde::Deserialize;

use super::{Excerpt, Reference};

/// Where a user cluster serves its Machines.
pub const MACHINES_PATH: &str = "/apis/cluster.k8s.io/v1alpha1/namespaces/kube-system/machines";

/// One virtual machine. Its provider's settings can hold credentials, and are not read.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct UserMachine {
    pub metadata: MachineMeta,
    pub spec: MachineSpec,
    pub status: MachineStatus,
}

/// A Machine's name and age.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineMeta {
    pub name: Excerpt,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
}

/// What a Machine should run.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct MachineSpec {
    pub versions: MachineVersions,
}

/// The version of a Machine's kubelet.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct MachineVersions {
    pub kubelet: Excerpt,
}

/// What machine-controller knows of a Machine.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    /// Set once its Node has joined.
    pub node_ref: Option<Reference>,
    pub error_reason: Option<Excerpt>,
    pub error_message: Option<Excerpt>,
}
