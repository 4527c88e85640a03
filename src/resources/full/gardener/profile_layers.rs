//! The spec of a CloudProfile or of a NamespacedCloudProfile, for laying one over the other.
//!
//! Unlike other full types, these are written back as they are, since the result goes into another object's status.
//! So each keeps the fields that it does not know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::resources::Meta;

/// The supported values by capability, in the profile's order.
pub type Capabilities = BTreeMap<String, Vec<String>>;

/// A profile of either kind.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct LayeredProfile {
    pub metadata: Meta,
    pub spec: Layer,
    pub status: LayeredStatus,
}

/// The status of a NamespacedCloudProfile.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LayeredStatus {
    pub cloud_profile_spec: Layer,
    pub observed_generation: Option<i64>,
}

/// What a profile offers, or adds to its parent's offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Layer {
    pub kubernetes: Kubernetes,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machine_images: Vec<Image>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machine_types: Vec<MachineType>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub volume_types: Vec<VolumeType>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machine_capabilities: Vec<CapabilityDefinition>,
    pub ca_bundle: Option<String>,
    pub limits: Option<Limits>,
    pub provider_config: Option<Value>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// The versions of Kubernetes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kubernetes {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<Release>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// An operating system, with its versions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Image {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub update_strategy: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<Release>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// One version of Kubernetes or of a machine image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Release {
    pub version: String,
    pub expiration_date: Option<String>,
    pub classification: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub architectures: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub capability_flavors: Vec<Capabilities>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cri: Vec<Value>,
    pub kubelet_version_constraint: Option<String>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// A size of machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineType {
    pub name: String,
    pub architecture: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub capabilities: Capabilities,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// A kind of disk.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VolumeType {
    pub name: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// A property in which machines and images differ, with all its values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CapabilityDefinition {
    pub name: String,
    pub values: Vec<String>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// How large a Shoot may be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    pub max_nodes_total: Option<i64>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}
