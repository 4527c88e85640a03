//! A cluster that hosts control planes.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{ObjectReference, SecretReference},
    apimachinery::pkg::api::resource::Quantity,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::resources::{
    full::{
        ObjectMeta, Time, resources,
        status::{Agent, Condition},
    },
    gardener::CORE,
};

resources! {
    Seed: cluster_scoped(CORE, "seeds");
}

/// A cluster that hosts the control planes of Shoots.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Seed {
    pub metadata: ObjectMeta,
    pub spec: SeedSpec,
    pub status: SeedStatus,
}

impl Seed {
    /// Whether Gardener's scheduler may choose this Seed, as it may by default.
    pub fn is_visible(&self) -> bool {
        self.spec.settings.scheduling.visible != Some(false)
    }
}

/// Where the seed runs, and what it offers to its Shoots.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedSpec {
    pub provider: SeedProvider,
    /// Without it, the etcds of the seed's Shoots are not backed up.
    pub backup: Option<Backup>,
    pub dns: SeedDns,
    pub settings: SeedSettings,
    pub networks: SeedNetworks,
}

/// The address ranges of the seed cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeedNetworks {
    pub nodes: Option<String>,
    pub pods: Option<String>,
    pub services: Option<String>,
    /// The ranges that control planes must not reach.
    #[serde(rename = "blockCIDRs", skip_serializing_if = "Vec::is_empty")]
    pub block_cidrs: Vec<String>,
}

/// The cloud that the seed runs in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedProvider {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub r#type: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub region: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub zones: Vec<String>,
}

/// The object store for the backups of etcd.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Backup {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub provider: String,
    pub provider_config: Option<Value>,
    /// By default the seed's.
    pub region: Option<String>,
    pub credentials_ref: Option<ObjectReference>,
    /// The older way to name the credentials.
    pub secret_ref: Option<SecretReference>,
}

/// The domains under which the seed's Shoots get their names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedDns {
    /// For the names that the landscape itself uses.
    pub internal: Option<Domain>,
    /// For the external names of Shoots that bring no DNS provider.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub defaults: Vec<Domain>,
}

/// A domain, and the DNS service that keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_field_names, reason = "they are Gardener's")]
pub struct Domain {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub r#type: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub domain: String,
    pub zone: Option<String>,
    pub credentials_ref: ObjectReference,
}

/// A Seed's `spec.settings`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedSettings {
    pub scheduling: Scheduling,
}

/// Whether Gardener's scheduler may choose the Seed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduling {
    pub visible: Option<bool>,
}

/// What the seed's agent and the garden's controllers report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedStatus {
    pub gardener: Option<Agent>,
    pub observed_generation: Option<i64>,
    pub kubernetes_version: Option<String>,
    /// How much the seed can take, by resource, such as `shoots`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub allocatable: BTreeMap<String, Quantity>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    pub client_certificate_expiration_timestamp: Option<Time>,
}
