//! What a cache keeps of a Shoot's or a pool's `kubernetes` block.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::resources::{
    Reference,
    kubernetes::{CONFIG_MAP, Secret},
    lenient,
};

/// A version of Kubernetes, with the settings that can stand in the way of another one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Block")]
pub struct Kubernetes {
    pub version: Option<String>,
    pub settings: Box<[Setting]>,
    /// The ConfigMaps and Secrets that configure the API server's audit, authentication, authorization and admission.
    pub configuration: Box<[Reference]>,
    pub options: Options,
}

/// The settings that the fleet's metrics count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub has_audit_policy: bool,
    pub has_structured_authentication: bool,
    pub has_node_cidr_mask_size: bool,
    pub has_pod_autoscaler_config: bool,
    pub has_pod_pid_limit: bool,
    pub proxy_mode: ProxyMode,
}

/// How kube-proxy routes to Services.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::IntoStaticStr)]
pub enum ProxyMode {
    IPTables,
    #[serde(rename = "IPVS")]
    #[strum(serialize = "IPVS")]
    Ipvs,
    NFTables,
    #[default]
    #[strum(serialize = "unknown")]
    Unknown,
}

/// One of the programs of Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    ApiServer,
    ControllerManager,
    Scheduler,
    Proxy,
    Kubelet,
}

/// One setting on which an update or hibernation depends, or that the fleet's metrics count by its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    FeatureGate {
        name: String,
        is_on: bool,
        program: Program,
    },
    /// A key of the API server's `runtimeConfig`.
    ApiVersion(String),
    /// A resource that is to be encrypted in etcd, besides Secrets.
    EncryptedResource(String),
    AdmissionPlugin(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Block {
    version: Option<String>,
    #[serde(rename = "kubeAPIServer")]
    kube_api_server: Component,
    kube_controller_manager: Component,
    kube_scheduler: Component,
    kube_proxy: Component,
    kubelet: Component,
}

/// The values stay open, since a garden of CRDs accepts `"true"` for `true`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Component {
    feature_gates: BTreeMap<String, Value>,
    runtime_config: BTreeMap<String, Value>,
    encryption_config: Encryption,
    admission_plugins: Vec<AdmissionPlugin>,
    audit_config: Audit,
    structured_authentication: Structured,
    structured_authorization: Structured,
    #[serde(rename = "nodeCIDRMaskSize")]
    node_cidr_mask_size: Option<IgnoredAny>,
    horizontal_pod_autoscaler: Option<IgnoredAny>,
    #[serde(rename = "podPidsLimit")]
    pod_pid_limit: Option<IgnoredAny>,
    #[serde(deserialize_with = "lenient::or_default")]
    mode: ProxyMode,
}

impl Component {
    fn configuration(&self) -> Box<[Reference]> {
        let config_maps = [
            &self.audit_config.audit_policy.config_map_ref.name,
            &self.structured_authentication.config_map_name,
            &self.structured_authorization.config_map_name,
        ];
        let of_plugins = self.admission_plugins.iter().map(|plugin| &plugin.kubeconfig_secret_name);
        let of_authorizers = self.structured_authorization.kubeconfigs.iter().map(|it| &it.secret_name);
        let reference = |kind: &str, name: &str| {
            (!name.is_empty()).then(|| Reference { kind: kind.into(), name: name.into(), ..Reference::default() })
        };
        let config_maps = config_maps.into_iter().filter_map(|name| reference(&CONFIG_MAP.name, name));
        config_maps.chain(of_plugins.chain(of_authorizers).filter_map(|name| reference(Secret::NAME, name))).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AdmissionPlugin {
    #[serde(deserialize_with = "lenient::or_default")]
    name: String,

    kubeconfig_secret_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Audit {
    audit_policy: AuditPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AuditPolicy {
    config_map_ref: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Structured {
    config_map_name: String,
    kubeconfigs: Vec<AuthorizerKubeconfig>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AuthorizerKubeconfig {
    secret_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Encryption {
    resources: Vec<String>,
}

impl From<Block> for Kubernetes {
    fn from(block: Block) -> Self {
        let Block { version, kube_api_server, kube_controller_manager, kube_scheduler, kube_proxy, kubelet } = block;
        let configuration = kube_api_server.configuration();
        let options = Options {
            has_audit_policy: !kube_api_server.audit_config.audit_policy.config_map_ref.name.is_empty(),
            has_structured_authentication: !kube_api_server.structured_authentication.config_map_name.is_empty(),
            has_node_cidr_mask_size: kube_controller_manager.node_cidr_mask_size.is_some(),
            has_pod_autoscaler_config: kube_controller_manager.horizontal_pod_autoscaler.is_some(),
            has_pod_pid_limit: kubelet.pod_pid_limit.is_some(),
            proxy_mode: kube_proxy.mode,
        };
        let components = [
            (Program::ApiServer, kube_api_server),
            (Program::ControllerManager, kube_controller_manager),
            (Program::Scheduler, kube_scheduler),
            (Program::Proxy, kube_proxy),
            (Program::Kubelet, kubelet),
        ];
        let mut settings = Vec::new();
        for (program, component) in components {
            let gate = |(name, value): (String, Value)| Setting::FeatureGate {
                name,
                is_on: value == true || value == "true",
                program,
            };
            settings.extend(component.feature_gates.into_iter().map(gate));
            settings.extend(component.runtime_config.into_keys().map(Setting::ApiVersion));
            settings.extend(component.encryption_config.resources.into_iter().map(Setting::EncryptedResource));
            settings
                .extend(component.admission_plugins.into_iter().map(|plugin| Setting::AdmissionPlugin(plugin.name)));
        }
        Self { version, settings: settings.into(), configuration, options }
    }
}
