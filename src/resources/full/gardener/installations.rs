//! Where an extension is installed.

use k8s_openapi::api::core::v1::ObjectReference;
use serde::{Deserialize, Serialize};

use crate::resources::full::{ObjectMeta, resources, status::Condition};

resources! {
    ControllerInstallation: cluster_scoped("core.gardener.cloud/v1beta1", "controllerinstallations");
}

/// Tells one seed's gardenlet to deploy one extension.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ControllerInstallation {
    pub metadata: ObjectMeta,
    pub spec: ControllerInstallationSpec,
    pub status: Option<ControllerInstallationStatus>,
}

/// What is installed where. The gardenlet deploys again whenever one of these references changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ControllerInstallationSpec {
    pub registration_ref: ObjectReference,
    pub seed_ref: Option<ObjectReference>,
    /// The self-hosted Shoot that it is installed on.
    pub shoot_ref: Option<ObjectReference>,
    pub deployment_ref: Option<ObjectReference>,
    /// The ConfigMaps and Secrets that the ControllerDeployment names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_refs: Vec<ObjectReference>,
}

/// What the gardenlet reports about an installation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ControllerInstallationStatus {
    pub conditions: Vec<Condition>,
}
