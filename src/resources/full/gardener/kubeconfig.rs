//! The request that Gardener's API server answers with a kubeconfig for a Shoot.

use k8s_openapi::ByteString;
use serde::{Deserialize, Serialize};

use crate::resources::full::{ObjectMeta, Time, resources};

resources! {
    AdminKubeconfigRequest: namespaced("authentication.gardener.cloud/v1alpha1", "adminkubeconfigrequests");
}

/// The body of a Shoot's subresource `adminkubeconfig`. It has no `Debug`, as the answer holds a key.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AdminKubeconfigRequest {
    #[serde(skip)]
    pub metadata: ObjectMeta,
    pub spec: KubeconfigSpec,
    #[serde(skip_serializing)]
    pub status: KubeconfigStatus,
}

/// How long the kubeconfig is to be valid.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubeconfigSpec {
    pub expiration_seconds: u64,
}

/// The kubeconfig that was issued.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubeconfigStatus {
    pub kubeconfig: ByteString,
    pub expiration_timestamp: Option<Time>,
}
