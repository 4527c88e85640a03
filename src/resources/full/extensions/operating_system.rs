//! What an OperatingSystemConfig puts on a machine: systemd's units, files, and the container runtime's settings.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use super::common::{NamedResourceReference, SecretReference, extension_spec, extension_status};

const BASE64: &str = "b64";

extension_spec! {
    /// What a pool's operating system is to be configured with.
    OperatingSystemConfigSpec {
        purpose: OperatingSystemConfigPurpose,
        cri_config: Option<CriConfig>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        units: Vec<Unit>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        files: Vec<File>,
    }
}

extension_status! {
    /// What an extension has made of an OperatingSystemConfig.
    OperatingSystemConfigStatus {
        cloud_config: Option<CloudConfig>,
        /// What this operating system needs on top of the spec.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        extension_units: Vec<Unit>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        extension_files: Vec<File>,
    }
}

/// When a machine uses an OperatingSystemConfig.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OperatingSystemConfigPurpose {
    /// A new machine boots from it.
    Provision,
    /// A running machine is kept at it.
    Reconcile,
    #[default]
    #[serde(other)]
    Unknown,
}

/// The container runtime that the kubelet talks to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CriConfig {
    pub name: String,
    pub cgroup_driver: Option<String>,
    pub containerd: Option<ContainerdConfig>,
}

/// The settings of containerd. Extensions add registries and plugins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerdConfig {
    /// The image of the container that holds a Pod's namespaces.
    pub sandbox_image: String,
}

/// One of systemd's units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Unit {
    pub name: String,
    /// `start`, `restart` or `stop`.
    pub command: Option<String>,
    pub enable: Option<bool>,
    /// Absent for a unit that the operating system brings.
    pub content: Option<String>,
    /// A change to one of these files restarts the unit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub file_paths: Vec<String>,
}

/// One file on a machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    pub path: String,
    pub permissions: Option<u32>,
    pub content: FileContent,
}

/// Where a file's content comes from. It has one of the three sources.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FileContent {
    pub inline: Option<InlineContent>,
    pub secret_ref: Option<SecretContent>,
    pub image_ref: Option<ImageContent>,
    /// Keeps the content readable in the user data, where MCM has to find its placeholders.
    pub transmit_unencoded: Option<bool>,
}

/// Content that stands in the object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InlineContent {
    pub encoding: String,
    pub data: String,
}

impl InlineContent {
    /// These bytes, in Base64.
    pub fn encoded(bytes: impl AsRef<[u8]>) -> Self {
        Self { encoding: BASE64.into(), data: BASE64_STANDARD.encode(bytes) }
    }

    /// The bytes, unless their encoding is unknown or broken.
    pub fn decoded(&self) -> Option<Vec<u8>> {
        match self.encoding.as_str() {
            "" => Some(self.data.clone().into_bytes()),
            BASE64 => BASE64_STANDARD.decode(&self.data).ok(),
            _ => None,
        }
    }
}

/// Content from a Secret in the control plane's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretContent {
    pub name: String,
    pub data_key: String,
}

/// Content from a container image, which the machine pulls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ImageContent {
    pub image: String,
    pub file_path_in_image: String,
}

/// Where the user data of new machines is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudConfig {
    /// The Secret holds it under the key `cloud_config`.
    pub secret_ref: SecretReference,
}
