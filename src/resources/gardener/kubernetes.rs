//! What a cache keeps of a Shoot's or a pool's `kubernetes` block.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::resources::{
    Reference,
    kubernetes::{CONFIG_MAP, Secret},
};

/// A version of Kubernetes, with the settings that can stand in the way of another one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Block")]
pub struct Kubernetes {
    pub version: Option<String>,
    pub settings: Box<[Setting]>,
    /// The ConfigMaps and Secrets that configure the API server's audit, authentication, authorization and admission.
    pub configuration: Box<[Reference]>,
}

/// One setting on which an update or hibernation depends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    FeatureGate {
        name: String,
        is_on: bool,
        is_kubelets: bool,
    },
    /// A key of the API server's `runtimeConfig`.
    ApiVersion(String),
    /// A resource that is to be encrypted in etcd, besides Secrets.
    EncryptedResource(String),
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
        let control_plane = [kube_api_server, kube_controller_manager, kube_scheduler, kube_proxy];
        let mut settings = Vec::new();
        for (component, is_kubelets) in control_plane.into_iter().map(|it| (it, false)).chain([(kubelet, true)]) {
            let gate = |(name, value): (String, Value)| Setting::FeatureGate {
                name,
                is_on: value == true || value == "true",
                is_kubelets,
            };
            settings.extend(component.feature_gates.into_iter().map(gate));
            settings.extend(component.runtime_config.into_keys().map(Setting::ApiVersion));
            settings.extend(component.encryption_config.resources.into_iter().map(Setting::EncryptedResource));
        }
        Self { version, settings: settings.into(), configuration }
    }
}
