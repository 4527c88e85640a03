//! Kubernetes' own kinds, other than workloads and RBAC.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Kind, Object, Watch, gardener::GARDEN_NAMESPACE, view};

pub const EVENT: Kind = Kind::namespaced("v1", "Event", "events");
pub const RESOURCE_QUOTA: Kind = Kind::namespaced("v1", "ResourceQuota", "resourcequotas");

/// On the Secret of a domain.
pub const DNS_PROVIDER_ANNOTATION: &str = "dns.gardener.cloud/provider";
pub const DNS_DOMAIN_ANNOTATION: &str = "dns.gardener.cloud/domain";

view! {
    Namespace {}
}

impl Object for Namespace {
    const KIND: Kind = Kind::cluster_scoped("v1", "Namespace", "namespaces");
    const WATCH: Watch = Watch::MetadataOnly;
}

view! {
    /// Its values are not watched. Its version shows that they may have changed.
    Secret {}
}

impl Secret {
    pub const NAME: &str = "Secret";
}

impl Object for Secret {
    const KIND: Kind = Kind::namespaced("v1", Self::NAME, "secrets");
    const WATCH: Watch = Watch::MetadataOnly;
    const KEEPS_VERSION: bool = true;
}

view! {
    /// A ConfigMap that an extension's deployment may refer to.
    GardenConfigMap {}
}

impl Object for GardenConfigMap {
    const KIND: Kind = Kind::namespaced("v1", "ConfigMap", "configmaps");
    const WATCH: Watch = Watch::InNamespace(GARDEN_NAMESPACE);
    const KEEPS_VERSION: bool = true;
}

view! {
    /// A CertificateSigningRequest.
    Csr { spec: CsrSpec, status: CsrStatus }
}

impl Object for Csr {
    const KIND: Kind =
        Kind::cluster_scoped("certificates.k8s.io/v1", "CertificateSigningRequest", "certificatesigningrequests");
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CsrSpec {
    /// PEM, in base64.
    pub request: String,
    pub signer_name: String,
    pub usages: Vec<String>,
    /// The requester, as the API server saw them.
    pub username: String,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CsrStatus {
    pub certificate: String,
    pub conditions: Vec<CsrCondition>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CsrCondition {
    pub r#type: String,
}

view! {
    Node { spec: NodeSpec, status: NodeStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NodeSpec {
    #[serde(rename = "providerID")]
    pub provider_id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NodeStatus {
    pub conditions: Vec<NodeCondition>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NodeCondition {
    pub r#type: String,
    pub status: String,
}
