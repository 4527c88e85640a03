//! The kinds that scale and monitor a control plane's Pods.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::autoscaling::v1::CrossVersionObjectReference, apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use serde::{Deserialize, Serialize};

use super::{ObjectMeta, resources};

const MONITORING: &str = "monitoring.coreos.com/v1";

resources! {
    VerticalPodAutoscaler: namespaced("autoscaling.k8s.io/v1", "verticalpodautoscalers");
    ServiceMonitor: namespaced(MONITORING, "servicemonitors");
    PrometheusRule: namespaced(MONITORING, "prometheusrules");
}

/// Adjusts the resource requests of a workload's containers to what they use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct VerticalPodAutoscaler {
    pub metadata: ObjectMeta,
    pub spec: AutoscalerSpec,
}

/// Which workload is scaled, and how.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoscalerSpec {
    pub target_ref: CrossVersionObjectReference,
    pub update_policy: Option<UpdatePolicy>,
    pub resource_policy: Option<ResourcePolicy>,
}

/// How new requests reach the Pods.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdatePolicy {
    pub update_mode: Option<UpdateMode>,
}

/// Whether a running Pod is resized, replaced or left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UpdateMode {
    Off,
    Initial,
    Recreate,
    InPlaceOrRecreate,
    #[serde(other)]
    Unknown,
}

/// What may be scaled in each container.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourcePolicy {
    pub container_policies: Vec<ContainerPolicy>,
}

/// What may be scaled in one container. The name `*` stands for all that have no policy of their own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerPolicy {
    pub container_name: String,
    pub mode: Option<ScalingMode>,
    pub controlled_values: Option<ControlledValues>,
}

/// Whether a container is scaled at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScalingMode {
    Auto,
    Off,
    #[serde(other)]
    Unknown,
}

/// Whether a container's limits are scaled along with its requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ControlledValues {
    RequestsAndLimits,
    RequestsOnly,
    #[serde(other)]
    Unknown,
}

/// Has a Prometheus scrape the Pods behind some Services.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServiceMonitor {
    pub metadata: ObjectMeta,
    pub spec: ServiceMonitorSpec,
}

/// Which Services are scraped, and on which ports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServiceMonitorSpec {
    pub selector: LabelSelector,
    pub endpoints: Vec<ScrapeEndpoint>,
}

/// One port of a Service that is scraped.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ScrapeEndpoint {
    /// The port's name.
    pub port: String,
    /// These apply to the target, before the scrape.
    pub relabelings: Option<Vec<Relabeling>>,
    /// These apply to each sample.
    pub metric_relabelings: Option<Vec<Relabeling>>,
}

/// One of Prometheus' relabeling steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Relabeling {
    /// Prometheus' own word, such as `keep` or `labelmap`.
    pub action: String,
    pub source_labels: Option<Vec<String>>,
    pub regex: Option<String>,
}

/// Gives a Prometheus rules to evaluate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PrometheusRule {
    pub metadata: ObjectMeta,
    pub spec: PrometheusRuleSpec,
}

/// The rules of a [`PrometheusRule`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PrometheusRuleSpec {
    pub groups: Vec<RuleGroup>,
}

/// Rules that are evaluated together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleGroup {
    pub name: String,
    pub rules: Vec<AlertingRule>,
}

/// An alert that fires once `expr` has held for the duration `for`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AlertingRule {
    pub alert: String,
    pub expr: String,
    pub r#for: Option<String>,
    pub labels: Option<BTreeMap<String, String>>,
    pub annotations: Option<BTreeMap<String, String>>,
}
