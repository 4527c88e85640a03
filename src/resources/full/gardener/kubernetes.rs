//! The version of Kubernetes that a Shoot runs, and the settings of its components.

use std::{collections::BTreeMap, fmt};

use k8s_openapi::api::core::v1::ObjectReference;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A setting that becomes the value of a flag, or of which only the presence is read.
///
/// A garden of CRDs accepts `"24"` for `24` and `"true"` for `true`. Both give the same flag, so neither is an error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Setting(Value);

impl Setting {
    /// The items of a list, or else the setting itself. One that is `null` has none.
    pub fn items(&self) -> Vec<Self> {
        match &self.0 {
            Value::Null => Vec::new(),
            Value::Array(items) => items.iter().cloned().map(Self).collect(),
            _ => vec![self.clone()],
        }
    }

    /// Whether it is `true` or `false`, if it is one of them.
    pub fn as_bool(&self) -> Option<bool> {
        self.to_string().parse().ok()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::String(text) => f.write_str(text),
            other => other.fmt(f),
        }
    }
}

/// Whether each of a component's feature gates is on.
pub type FeatureGates = BTreeMap<String, Setting>;

/// A Shoot's `spec.kubernetes`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Kubernetes {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    #[serde(rename = "kubeAPIServer")]
    pub kube_api_server: ApiServer,
    pub kube_controller_manager: ControllerManager,
    pub kube_scheduler: Scheduler,
    pub kube_proxy: Proxy,
    pub kubelet: Kubelet,
    pub cluster_autoscaler: ClusterAutoscaler,
}

/// The settings of kube-apiserver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiServer {
    pub feature_gates: Option<FeatureGates>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub runtime_config: BTreeMap<String, Setting>,
    pub admission_plugins: Option<Vec<AdmissionPlugin>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub api_audiences: Vec<String>,
    /// A duration such as `1h0m0s`.
    #[serde(rename = "eventTTL")]
    pub event_ttl: Option<Setting>,
    pub requests: InflightRequests,
    pub default_not_ready_toleration_seconds: Option<Setting>,
    pub default_unreachable_toleration_seconds: Option<Setting>,
    pub logging: Logging,
    pub enable_anonymous_authentication: Option<bool>,
    pub service_account_config: ServiceAccountConfig,
    pub audit_config: AuditConfig,
    pub encryption_config: EncryptionConfig,
    pub watch_cache_sizes: WatchCacheSizes,
    /// Such as `VersionTLS13`.
    pub tls_min_version: Option<String>,
    /// Only its presence is read.
    pub oidc_config: Option<Value>,
    pub structured_authentication: Option<StructuredConfig>,
    pub structured_authorization: Option<StructuredConfig>,
}

/// Names the ConfigMap beside the Shoot whose `config.yaml` is one of the API server's configuration files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StructuredConfig {
    pub config_map_name: String,
    /// How the API server reaches each authorizer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kubeconfigs: Vec<AuthorizerKubeconfig>,
}

/// Names the Secret beside the Shoot whose `kubeconfig` leads to an authorizer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AuthorizerKubeconfig {
    pub authorizer_name: String,
    pub secret_name: String,
}

/// An admission plugin that is turned on or off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AdmissionPlugin {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub disabled: Option<bool>,
    pub config: Option<Value>,
    /// The Secret beside the Shoot whose `kubeconfig` the plugin calls its webhooks with.
    pub kubeconfig_secret_name: Option<String>,
}

/// How many requests the API server works on at once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InflightRequests {
    pub max_non_mutating_inflight: Option<Setting>,
    pub max_mutating_inflight: Option<Setting>,
}

/// How much the API server logs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Logging {
    pub verbosity: Option<Setting>,
}

/// How the tokens of service accounts are issued and accepted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceAccountConfig {
    pub issuer: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted_issuers: Vec<String>,
    /// A duration such as `720h`.
    pub max_token_expiration: Option<String>,
}

/// What the API server writes to its audit log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AuditConfig {
    pub audit_policy: Option<AuditPolicy>,
}

/// Names the ConfigMap beside the Shoot whose `policy` says what is recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AuditPolicy {
    pub config_map_ref: Option<ObjectReference>,
}

/// The resources that are encrypted in etcd besides Secrets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EncryptionConfig {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
}

/// The sizes of the API server's watch caches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WatchCacheSizes {
    pub default: Option<Setting>,
}

/// The settings of kube-controller-manager.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ControllerManager {
    pub feature_gates: Option<FeatureGates>,
    #[serde(rename = "nodeCIDRMaskSize")]
    pub node_cidr_mask_size: Option<Setting>,
    /// A duration such as `40s`.
    pub node_monitor_grace_period: Option<Setting>,
    pub pod_eviction_timeout: Option<Setting>,
}

/// The settings of kube-scheduler.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduler {
    pub feature_gates: Option<FeatureGates>,
    #[serde(rename = "kubeMaxPDVols")]
    pub kube_max_pd_vols: Option<Setting>,
}

/// The settings of kube-proxy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Proxy {
    pub feature_gates: Option<FeatureGates>,
    pub enabled: Option<Setting>,
    /// `IPTables`, `IPVS` or `NFTables`.
    pub mode: Option<Setting>,
}

/// The settings of the kubelet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Kubelet {
    pub feature_gates: Option<FeatureGates>,
    /// Read only when nodes are configured, so that a mistake in one does not make the whole Shoot unreadable.
    #[serde(flatten)]
    pub others: BTreeMap<String, Value>,
}

/// The settings of the cluster autoscaler.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterAutoscaler {
    pub max_empty_bulk_delete: Option<Setting>,
    /// Each becomes a flag.
    #[serde(flatten)]
    pub others: BTreeMap<String, Setting>,
}
