//! What Shoots may use in one cloud. The rules about versions read the view, which has all that they need.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::{Deserialize, Serialize};

use crate::resources::{
    full::{ObjectMeta, Time, resources},
    gardener::CORE,
};

resources! {
    CloudProfile: cluster_scoped(CORE, "cloudprofiles");
    NamespacedCloudProfile: namespaced(CORE, "namespacedcloudprofiles");
}

/// The versions, images and machine types that Shoots may use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudProfile {
    pub metadata: ObjectMeta,
    pub spec: CloudProfileSpec,
}

/// A project's extension of a CloudProfile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamespacedCloudProfile {
    pub metadata: ObjectMeta,
    pub status: NamespacedCloudProfileStatus,
}

/// The result of merging a NamespacedCloudProfile with its parent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamespacedCloudProfileStatus {
    pub cloud_profile_spec: CloudProfileSpec,
}

/// All that a profile offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudProfileSpec {
    /// The provider.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub r#type: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Region>,
    pub kubernetes: KubernetesVersions,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machine_images: Vec<MachineImage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machine_types: Vec<MachineType>,
}

/// A region of the cloud.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Region {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
}

/// The versions of Kubernetes on offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubernetesVersions {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<ExpirableVersion>,
}

/// An operating system, with its versions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineImage {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<ExpirableVersion>,
}

/// One version of Kubernetes or of a machine image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExpirableVersion {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub classification: Option<String>,
    pub expiration_date: Option<Time>,
}

/// A size of machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineType {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub cpu: Option<Quantity>,
    pub gpu: Option<Quantity>,
    pub memory: Option<Quantity>,
}
