//! Kubernetes' own kinds, other than workloads and RBAC.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use super::{Kind, View, Watch, gardener::GARDEN_NAMESPACE, opaque, view};

pub const CONFIG_MAP: Kind = Kind::namespaced("v1", "ConfigMap", "configmaps");
pub const LEASE: Kind = Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases");

const PRESSURES: [&str; 5] = ["DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable", "OutOfDisk"];

pub const DEFAULT_NAMESPACE: &str = "default";
pub const SYSTEM_NAMESPACE: &str = "kube-system";
pub const NODE_LEASE_NAMESPACE: &str = "kube-node-lease";

opaque! {
    ConfigMap: namespaced("v1", "configmaps");
    Service: namespaced("v1", "services");
}

view! {
    Namespace {}
}

impl View for Namespace {
    const KIND: Kind = Kind::cluster_scoped("v1", "Namespace", "namespaces");
    const WATCH: Watch = Watch::MetadataOnly;
}

view! {
    /// An EndpointSlice beside that of the cluster's own API server. Its version shows that the addresses may have changed.
    DefaultEndpointSlice {}
}

impl View for DefaultEndpointSlice {
    const KIND: Kind = Kind::namespaced("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");
    const WATCH: Watch = Watch::InNamespace(DEFAULT_NAMESPACE);
    const KEEPS_VERSION: bool = true;
}

view! {
    /// Its values are not watched. Its version shows that they may have changed.
    Secret {}
}

impl Secret {
    pub const NAME: &str = "Secret";
}

impl View for Secret {
    const KIND: Kind = Kind::namespaced("v1", Self::NAME, "secrets");
    const WATCH: Watch = Watch::MetadataOnly;
    const KEEPS_VERSION: bool = true;
}

/// Selects the Secrets that a Shoot cannot be restored without.
pub const PERSISTED_SECRETS: &str = "persist=true";

view! {
    PersistedSecret {}
}

impl View for PersistedSecret {
    const KIND: Kind = Secret::KIND;
    const WATCH: Watch = Watch::MetadataOf(PERSISTED_SECRETS);
    const KEEPS_VERSION: bool = true;
}

view! {
    /// A Secret that asks gardener-resource-manager for a token.
    TokenRequest {}
}

impl View for TokenRequest {
    const KIND: Kind = Secret::KIND;
    const WATCH: Watch = Watch::MetadataOf("resources.gardener.cloud/purpose=token-requestor");
    const KEEPS_VERSION: bool = true;
}

view! {
    /// A ConfigMap that an extension's deployment may refer to.
    GardenConfigMap {}
}

impl View for GardenConfigMap {
    const KIND: Kind = CONFIG_MAP;
    const WATCH: Watch = Watch::InNamespace(GARDEN_NAMESPACE);
    const KEEPS_VERSION: bool = true;
}

view! {
    /// An Event that is not about a Shoot. Its text is not kept.
    NonShootEvent { involved_object: Involved, series: EventSeries, event_time: Option<Timestamp>, last_timestamp: Option<Timestamp> }
}

impl View for NonShootEvent {
    const KIND: Kind = Kind::namespaced("v1", "Event", "events");
    const WATCH: Watch = Watch::WithFields("involvedObject.kind!=Shoot");
}

/// What an Event is about.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Involved {
    pub kind: Box<str>,
}

/// The repetitions of an Event.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EventSeries {
    pub last_observed_time: Option<Timestamp>,
}

view! {
    /// The limits of a namespace. The view lacks the usage, which changes with every object there.
    ResourceQuota { spec: ResourceQuotaSpec }
}

impl View for ResourceQuota {
    const KIND: Kind = Kind::namespaced("v1", "ResourceQuota", "resourcequotas");
}

/// What a ResourceQuota allows.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ResourceQuotaSpec {
    /// Quantities by resource.
    pub hard: BTreeMap<String, String>,
}

view! {
    /// A CertificateSigningRequest.
    Csr { spec: CsrSpec, status: CsrStatus }
}

impl View for Csr {
    const KIND: Kind =
        Kind::cluster_scoped("certificates.k8s.io/v1", "CertificateSigningRequest", "certificatesigningrequests");
}

/// Who asks for which certificate.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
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

/// The answer to a CertificateSigningRequest.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CsrStatus {
    pub certificate: String,
    pub conditions: Vec<CsrCondition>,
}

/// An approval, a denial or a failure.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CsrCondition {
    pub r#type: String,
}

view! {
    Node { spec: NodeSpec, status: NodeStatus }
}

impl View for Node {
    const KIND: Kind = Kind::cluster_scoped("v1", "Node", "nodes");
}

impl Node {
    /// What keeps it from running Pods well, such as `NotReady` or `DiskPressure`.
    pub fn problem(&self) -> Option<&str> {
        let status = |r#type: &str| self.status.conditions.iter().find(|it| it.r#type == r#type).map(|it| &*it.status);
        let is_pressed = |r#type: &&str| status(r#type).is_some_and(|status| status != "False");
        if status("Ready") == Some("True") { PRESSURES.into_iter().find(is_pressed) } else { Some("NotReady") }
    }
}

/// Names the virtual machine behind a Node.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    #[serde(rename = "providerID")]
    pub provider_id: String,
}

/// What a kubelet reports.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeStatus {
    pub conditions: Vec<NodeCondition>,
    pub node_info: NodeInfo,
}

/// The software on a Node.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeInfo {
    pub kubelet_version: String,
}

/// One condition of a Node, such as `Ready`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NodeCondition {
    pub r#type: String,
    pub status: String,
}
