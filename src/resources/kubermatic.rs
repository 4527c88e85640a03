//! The objects of Kubermatic Kubernetes Platform (KKP).
//!
//! The API serves their whole status, so these views keep the status fields they do not model.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Kind, Object, view};

const KUBERMATIC: &str = "kubermatic.k8c.io/v1";

pub const WORKER_NAME_LABEL: &str = "worker-name";
pub const CCM_MIGRATION_ANNOTATION: &str = "ccm-migration.k8c.io/migration-needed";
pub const CSI_MIGRATION_ANNOTATION: &str = "csi-migration.k8c.io/migration-needed";

/// Conditions by type.
pub type Conditions = BTreeMap<String, Condition>;
/// `HealthStatusUp`, `HealthStatusDown` or `HealthStatusProvisioning`, by component.
pub type ExtendedHealth = BTreeMap<String, String>;

pub const UP: &str = "HealthStatusUp";
pub const DOWN: &str = "HealthStatusDown";
pub const PROVISIONING: &str = "HealthStatusProvisioning";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    /// True, False or Unknown.
    pub status: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// On a Cluster: the KKP version that the condition holds for.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kubermatic_version: String,
    /// When the condition last changed in any way.
    #[schemars(with = "Option<String>")]
    pub last_heartbeat_time: Option<Timestamp>,
    /// When the status last flipped.
    #[schemars(with = "Option<String>")]
    pub last_transition_time: Option<Timestamp>,
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

view! {
    /// A user's Kubernetes cluster.
    Cluster { spec: ClusterSpec, status: ClusterStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSpec {
    pub human_readable_name: String,
    /// Stops every controller from reconciling the Cluster.
    pub pause: bool,
    pub cluster_network: ClusterNetwork,
    /// Of Kubernetes.
    pub version: String,
    pub cloud: Cloud,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Cloud {
    pub provider_name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterNetwork {
    pub konnectivity_enabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterStatus {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub phase: String,
    /// The control plane's namespace on the seed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace_name: String,
    pub conditions: Conditions,
    pub extended_health: ExtendedHealth,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map<String, Value>,
}

impl Cluster {
    pub fn is_true(&self, condition: &str) -> bool {
        self.status.conditions.get(condition).is_some_and(Condition::is_true)
    }
}

impl Object for Cluster {
    const KIND: Kind = Kind::cluster_scoped(KUBERMATIC, "Cluster", "clusters");

    fn redact(object: &mut Value) {
        if let Some(Value::Object(address)) = object.pointer_mut("/status/address") {
            address.remove("adminToken");
        }
    }

    fn owned_namespace(&self) -> Option<&str> {
        Some(self.status.namespace_name.as_str()).filter(|namespace| !namespace.is_empty())
    }
}

view! {
    /// A cluster that hosts the control planes of KKP Clusters.
    Seed { status: SeedStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SeedStatus {
    pub phase: String,
    /// How many Clusters the Seed hosts.
    pub clusters: i32,
    pub conditions: Conditions,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map<String, Value>,
}

impl Object for Seed {
    const KIND: Kind = Kind::namespaced(KUBERMATIC, "Seed", "seeds");
}

view! {
    /// The settings of a KKP installation.
    Configuration { status: ConfigurationStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigurationStatus {
    /// The running version of KKP, such as v2.31.0.
    pub kubermatic_version: String,
    pub kubermatic_edition: String,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map<String, Value>,
}

impl Object for Configuration {
    const KIND: Kind = Kind::namespaced(KUBERMATIC, "KubermaticConfiguration", "kubermaticconfigurations");
}

view! {
    /// The limits and the usage of one KKP project.
    ResourceQuota { status: Map<String, Value> }
}

impl Object for ResourceQuota {
    const KIND: Kind = Kind::cluster_scoped(KUBERMATIC, "ResourceQuota", "resourcequotas");
}
