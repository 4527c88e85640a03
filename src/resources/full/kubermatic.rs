//! KKP's kinds. Their statuses are those of the views, which keep every field.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::{Deserialize, Serialize};

use super::{ObjectMeta, resources};
use crate::resources::kubermatic::{ClusterSpec, ClusterStatus, ConfigurationStatus, KUBERMATIC, SeedStatus};

resources! {
    Cluster: cluster_scoped(KUBERMATIC, "clusters");
    Seed: namespaced(KUBERMATIC, "seeds");
    KubermaticConfiguration: namespaced(KUBERMATIC, "kubermaticconfigurations");
    ResourceQuota: cluster_scoped(KUBERMATIC, "resourcequotas");
}

/// A user's Kubernetes cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cluster {
    pub metadata: ObjectMeta,
    pub spec: ClusterSpec,
    pub status: ClusterStatus,
}

/// A cluster that hosts the control planes of KKP Clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Seed {
    pub metadata: ObjectMeta,
    pub spec: UnreadSpec,
    pub status: SeedStatus,
}

/// The settings of a KKP installation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubermaticConfiguration {
    pub metadata: ObjectMeta,
    pub spec: UnreadSpec,
    pub status: ConfigurationStatus,
}

/// A `spec` that must be there, and of which Espalier needs no field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UnreadSpec {}

/// The limits and the usage of one KKP project.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceQuota {
    pub metadata: ObjectMeta,
    pub spec: ResourceQuotaSpec,
    pub status: ResourceQuotaStatus,
}

/// Whose quota it is, and how large.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceQuotaSpec {
    pub subject: QuotaSubject,
    /// By resource, such as `cpu`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub quota: BTreeMap<String, Quantity>,
}

/// The project that a quota limits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaSubject {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
}

/// How much of a quota is used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceQuotaStatus {
    /// On all seeds together, by resource.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub global_usage: BTreeMap<String, Quantity>,
}
