//! How Shoots get their cloud credentials.

use k8s_openapi::api::core::v1::ObjectReference;
use serde::{Deserialize, Serialize};

use crate::resources::full::{ObjectMeta, resources};

resources! {
    CredentialsBinding: namespaced("security.gardener.cloud/v1alpha1", "credentialsbindings");
    SecretBinding: namespaced("core.gardener.cloud/v1beta1", "secretbindings");
}

/// Lets the Shoots of its namespace use a Secret, InternalSecret or WorkloadIdentity.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CredentialsBinding {
    pub metadata: ObjectMeta,
    pub provider: BindingProvider,
    pub credentials_ref: ObjectReference,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quotas: Vec<ObjectReference>,
}

/// The older kind of binding, which can only name a Secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretBinding {
    pub metadata: ObjectMeta,
    pub provider: Option<BindingProvider>,
    pub secret_ref: ObjectReference,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quotas: Vec<ObjectReference>,
}

/// The cloud that a binding's credentials are for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BindingProvider {
    /// A SecretBinding may have several, separated by commas.
    pub r#type: String,
}
