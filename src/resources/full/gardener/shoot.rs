//! A user's Kubernetes cluster.

use k8s_openapi::api::autoscaling::v1::CrossVersionObjectReference;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{kubernetes::Kubernetes, maintenance::Maintenance, pool::Pool, shoot_status::ShootStatus};
use crate::resources::{
    full::{ObjectMeta, resources},
    gardener::CORE,
};

resources! {
    Shoot: namespaced(CORE, "shoots");
}

/// A user's Kubernetes cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Shoot {
    pub metadata: ObjectMeta,
    pub spec: ShootSpec,
    pub status: ShootStatus,
}

impl Shoot {
    /// Whether the Shoot has a control plane and no nodes.
    pub fn is_workerless(&self) -> bool {
        self.spec.provider.workers.is_empty()
    }

    /// Whether the Shoot should be hibernated. `status.hibernated` says whether it is.
    pub fn wants_hibernation(&self) -> bool {
        self.spec.hibernation.enabled == Some(true)
    }

    /// Whether the Shoot has nodes that accept SSH, as they do by default.
    pub fn has_ssh_access(&self) -> bool {
        !self.is_workerless() && self.spec.provider.workers_settings.ssh_access.enabled != Some(false)
    }

    /// The version of Kubernetes on a pool's nodes: its own, or else the control plane's.
    pub fn kubelet_version<'a>(&'a self, pool: &'a Pool) -> &'a str {
        pool.kubernetes_version().unwrap_or(&self.spec.kubernetes.version)
    }
}

/// The cluster that the user asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ShootSpec {
    /// The seed that should host the control plane.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub seed_name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub region: String,
    /// Such as `evaluation` or `production`.
    pub purpose: Option<String>,
    pub cloud_profile: Option<ProfileReference>,
    /// The older way to name a CloudProfile.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cloud_profile_name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub credentials_binding_name: String,
    /// The older way to name the cloud's credentials.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub secret_binding_name: String,
    pub kubernetes: Kubernetes,
    pub control_plane: ControlPlane,
    pub provider: Provider,
    pub networking: Networking,
    pub dns: Dns,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<Extension>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<NamedResource>,
    pub hibernation: Hibernation,
    pub maintenance: Maintenance,
    pub addons: Option<Addons>,
}

/// The optional programs that a gardenlet runs in the cluster. Only maintenance reads them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Addons {
    pub nginx_ingress: Option<Addon>,
}

impl Addons {
    /// Switches the ingress controller off, and says whether it was on.
    pub fn switch_nginx_off(&mut self) -> bool {
        self.nginx_ingress.as_mut().is_some_and(|nginx| std::mem::take(&mut nginx.enabled))
    }
}

/// One add-on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Addon {
    pub enabled: bool,
}

/// Names a CloudProfile or a NamespacedCloudProfile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProfileReference {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
}

/// The settings of the control plane as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ControlPlane {
    /// Its presence asks for several replicas of etcd and the API server.
    pub high_availability: Option<Value>,
}

/// The cloud that the Shoot runs in, and its machines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Provider {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub r#type: String,
    pub infrastructure_config: Option<Value>,
    pub control_plane_config: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<Pool>,
    pub workers_settings: WorkersSettings,
}

/// The settings that all worker pools share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkersSettings {
    pub ssh_access: SshAccess,
}

/// Whether the nodes accept SSH.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SshAccess {
    pub enabled: Option<bool>,
}

/// The network plugin and the cluster's address ranges.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Networking {
    pub r#type: Option<String>,
    pub provider_config: Option<Value>,
    pub ip_families: Option<Vec<String>>,
    pub nodes: Option<String>,
    pub pods: Option<String>,
    pub services: Option<String>,
}

/// The cluster's external domain, and who keeps its records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Dns {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub domain: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<DnsProvider>,
}

/// A DNS service of the user's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DnsProvider {
    pub r#type: Option<String>,
    /// Whether it keeps the record of the API server.
    pub primary: Option<bool>,
    pub zone: Option<String>,
    pub credentials_ref: Option<CrossVersionObjectReference>,
    /// The older way to name the credentials.
    pub secret_name: Option<String>,
}

/// An extension that the Shoot or Seed turns on, or one that it turns off though it is on by default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Extension {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub r#type: String,
    pub provider_config: Option<Value>,
    pub disabled: Option<bool>,
}

/// An object in the Shoot's namespace that extensions refer to by `name`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamedResource {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub resource_ref: CrossVersionObjectReference,
}

/// Whether the Shoot should be hibernated now, and when that changes by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hibernation {
    pub enabled: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schedules: Vec<HibernationSchedule>,
}

/// When to hibernate and when to wake up, in cron's syntax.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HibernationSchedule {
    pub start: Option<String>,
    pub end: Option<String>,
    /// An IANA time zone; UTC if absent.
    pub location: Option<String>,
}
