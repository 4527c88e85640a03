//! The objects of Kubermatic Kubernetes Platform (KKP).
//!
//! The API serves their whole status, so these views keep the status fields they do not model.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Key, Kind, View, lenient, view};

/// The API version of KKP's kinds.
pub const KUBERMATIC: &str = "kubermatic.k8c.io/v1";

/// The label that assigns a Cluster to the controllers that were started with this worker name.
pub const WORKER_NAME_LABEL: &str = "worker-name";
/// The label with the ID of a Cluster's project.
pub const PROJECT_LABEL: &str = "project-id";

/// A status's conditions, by type.
pub type Conditions = BTreeMap<String, Condition>;
/// The health of a control plane, by component.
pub type ExtendedHealth = BTreeMap<String, ComponentHealth>;

/// The health of one component of a control plane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(from = "String", into = "String")]
pub enum ComponentHealth {
    #[strum(serialize = "HealthStatusUp")]
    Up,
    #[strum(serialize = "HealthStatusDown")]
    Down,
    #[strum(serialize = "HealthStatusProvisioning")]
    Provisioning,
    /// A value that we do not know, and pass on as it is.
    #[strum(default)]
    Other(String),
}

impl From<String> for ComponentHealth {
    fn from(text: String) -> Self {
        text.parse().unwrap_or(Self::Other(text))
    }
}

impl From<ComponentHealth> for String {
    fn from(health: ComponentHealth) -> Self {
        health.to_string()
    }
}

/// The values of a Cluster's `status.phase`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
pub enum ClusterPhase {
    Creating,
    Updating,
    Running,
    Terminating,
}

impl ClusterPhase {
    /// The phase as KKP spells it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// One condition of a Cluster or Seed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    pub last_heartbeat_time: Option<Timestamp>,
    /// When the status last flipped.
    pub last_transition_time: Option<Timestamp>,
}

impl Condition {
    /// Whether the condition holds.
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

view! {
    /// A user's Kubernetes cluster.
    Cluster { spec: ClusterSpec, status: ClusterStatus }
}

/// The cluster that the user asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSpec {
    pub human_readable_name: String,
    /// Stops every controller from reconciling the Cluster.
    pub pause: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pause_reason: String,
    pub cluster_network: ClusterNetwork,
    /// The version of Kubernetes.
    pub version: String,
    pub cloud: Cloud,
    /// It is on unless this says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_dashboard: Option<Feature>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubelb: Option<Feature>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kyverno: Option<Feature>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "lenient::or_default")]
    pub update_window: Option<UpdateWindow>,
}

/// The time in which the Cluster's user accepts disruptive updates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UpdateWindow {
    /// Such as `22:30` for each day, or `Mon 21:00`.
    pub start: String,
    /// A duration such as `2h`.
    pub length: String,
}

/// A part of a Cluster that its user can switch on and off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feature {
    pub enabled: bool,
}

/// The cloud that the Cluster runs in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cloud {
    pub provider_name: String,
}

/// How the control plane reaches the nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterNetwork {
    pub konnectivity_enabled: bool,
}

/// What KKP's controllers report about a Cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    pub other: Map<String, Value>,
}

/// The fields among [`ClusterStatus::other`] that tell of trouble.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterReport {
    pub error_reason: Option<String>,
    pub error_message: Option<String>,
    pub versions: RunningVersions,
    pub encryption: Encryption,
}

/// The versions of Kubernetes that a Cluster runs now.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RunningVersions {
    pub control_plane: String,
    pub apiserver: String,
    pub controller_manager: String,
    pub scheduler: String,
    /// Empty if it has no nodes.
    pub oldest_node_version: String,
}

impl RunningVersions {
    /// The version of each component that has one, under the name that the API has for it.
    pub fn by_component(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("apiserver", self.apiserver.as_str()),
            ("controllerManager", &self.controller_manager),
            ("scheduler", &self.scheduler),
            ("oldestNode", &self.oldest_node_version),
        ];
        all.into_iter().filter(|(_, version)| !version.is_empty())
    }
}

/// How far the encryption of a Cluster's etcd has come.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Encryption {
    /// `Pending`, `EncryptionNeeded`, `Active` or `Failed`.
    pub phase: String,
}

impl ClusterStatus {
    /// Reads the fields that tell of trouble. The API serves them as they are stored, so they stay in `other`.
    pub fn report(&self) -> serde_json::Result<ClusterReport> {
        ClusterReport::deserialize(&self.other)
    }
}

impl Cluster {
    /// The ID of its project, or `""`.
    pub fn project(&self) -> &str {
        self.metadata.labels.get(PROJECT_LABEL).unwrap_or_default()
    }

    /// The email address of the user who owns it, or `""`.
    pub fn owner(&self) -> &str {
        self.status.other.get("userEmail").and_then(Value::as_str).unwrap_or_default()
    }

    /// The versions that it runs now. They are empty if its status cannot be read.
    pub fn running_versions(&self) -> RunningVersions {
        self.status.report().unwrap_or_default().versions
    }

    /// Whether the Cluster has this condition, and it holds.
    pub fn is_true(&self, condition: &str) -> bool {
        self.status.conditions.get(condition).is_some_and(Condition::is_true)
    }
}

impl View for Cluster {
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

/// What KKP's controllers report about a Seed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeedStatus {
    pub phase: String,
    /// How many Clusters the Seed hosts.
    pub clusters: i32,
    pub conditions: Conditions,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl View for Seed {
    const KIND: Kind = Kind::namespaced(KUBERMATIC, "Seed", "seeds");
}

view! {
    /// A [`Seed`], for finding its kubeconfig. It is read live, and never cached.
    SeedAccess { spec: SeedAccessSpec }
}

/// How KKP reaches a seed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SeedAccessSpec {
    pub kubeconfig: KubeconfigReference,
}

/// The Secret on the master that holds a seed's kubeconfig.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubeconfigReference {
    name: String,
    namespace: String,
    field_path: String,
}

impl SeedAccess {
    /// The Secret with the kubeconfig. It is in the Seed's namespace, unless the Seed names another.
    pub fn secret(&self) -> Key {
        let KubeconfigReference { name, namespace, .. } = &self.spec.kubeconfig;
        Key::new(if namespace.is_empty() { &self.metadata.namespace } else { namespace }, name)
    }

    /// The kubeconfig's key in that Secret.
    pub fn key_in_secret(&self) -> &str {
        let key = &self.spec.kubeconfig.field_path;
        if key.is_empty() { "kubeconfig" } else { key }
    }
}

impl View for SeedAccess {
    const KIND: Kind = Seed::KIND;
}

view! {
    /// Makes a user a member of a KKP project.
    UserProjectBinding { spec: Membership }
}

/// Who is a member of which project, and in which role.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Membership {
    pub user_email: String,
    #[serde(rename = "projectID")]
    pub project_id: String,
    /// The role, such as `owners`. KKP's dashboard writes it with the project's ID after a hyphen.
    pub group: String,
}

impl View for UserProjectBinding {
    const KIND: Kind = Kind::cluster_scoped(KUBERMATIC, "UserProjectBinding", "userprojectbindings");
}

view! {
    /// The settings of a KKP installation.
    Configuration {
        /// `None` if its versions cannot be read.
        #[serde(deserialize_with = "lenient::or_default")]
        spec: Option<ConfigurationSpec>,
        status: ConfigurationStatus
    }
}

/// The settings of KKP that Espalier reads.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ConfigurationSpec {
    pub versions: VersionSettings,
}

/// Which versions of Kubernetes KKP offers, and how Clusters move between them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct VersionSettings {
    /// If it is empty, KKP uses a list that is built into it.
    pub versions: Vec<String>,
    pub updates: Vec<UpdatePath>,
}

/// One way from some versions to another.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdatePath {
    /// A constraint, such as `1.33.*`.
    pub from: String,
    pub to: String,
    /// Whether KKP updates control planes unasked.
    pub automatic: bool,
    /// Whether it updates their nodes too. This implies `automatic`.
    pub automatic_node_update: bool,
}

/// Which release of KKP is running.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigurationStatus {
    /// The running version of KKP, such as v2.31.0.
    pub kubermatic_version: String,
    pub kubermatic_edition: String,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl View for Configuration {
    const KIND: Kind = Kind::namespaced(KUBERMATIC, "KubermaticConfiguration", "kubermaticconfigurations");
}

view! {
    /// The limits and the usage of one KKP project.
    ResourceQuota { status: Map<String, Value> }
}

impl View for ResourceQuota {
    const KIND: Kind = Kind::cluster_scoped(KUBERMATIC, "ResourceQuota", "resourcequotas");
}
