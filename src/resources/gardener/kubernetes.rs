//! What a cache keeps of a Shoot's or a pool's `kubernetes` block.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// A version of Kubernetes, with the settings that can stand in the way of another one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Block")]
pub struct Kubernetes {
    pub version: Option<String>,
    pub settings: Box<[Setting]>,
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
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Encryption {
    resources: Vec<String>,
}

impl From<Block> for Kubernetes {
    fn from(block: Block) -> Self {
        let Block { version, kube_api_server, kube_controller_manager, kube_scheduler, kube_proxy, kubelet } = block;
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
        Self { version, settings: settings.into() }
    }
}
