//! Views of Gardener's extension objects, which live on a seed.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Kind, View,
    full::extensions::EXTENSIONS,
    gardener::{LastOperation, Shoot, shoot_status::LastError},
    opaque, view,
};

view! {
    /// The gardenlet's copy of a Shoot for the extensions. It is named after the control plane's namespace.
    ShootCluster { spec: ClusterSpec }
}

/// The copy of the Shoot in a Cluster.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ClusterSpec {
    pub shoot: Shoot,
}

impl View for ShootCluster {
    const KIND: Kind = Kind::cluster_scoped(EXTENSIONS, "Cluster", "clusters");
}

opaque! {
    /// Objects that an extension has gardener-resource-manager keep in a cluster.
    ManagedResource: namespaced("resources.gardener.cloud/v1alpha1", "managedresources");
    /// The seed's side of the garden's BackupBucket.
    BackupBucket: cluster_scoped(EXTENSIONS, "backupbuckets");
    /// The seed's side of the garden's BackupEntry.
    BackupEntry: cluster_scoped(EXTENSIONS, "backupentries");
    ContainerRuntime: namespaced(EXTENSIONS, "containerruntimes");
    /// The provider's additions to a control plane.
    ControlPlane: namespaced(EXTENSIONS, "controlplanes");
    DNSRecord: namespaced(EXTENSIONS, "dnsrecords");
    Extension: namespaced(EXTENSIONS, "extensions");
    Infrastructure: namespaced(EXTENSIONS, "infrastructures");
    Network: namespaced(EXTENSIONS, "networks");
    OperatingSystemConfig: namespaced(EXTENSIONS, "operatingsystemconfigs");
    SelfHostedShootExposure: namespaced(EXTENSIONS, "selfhostedshootexposures");
}

/// The kinds whose `status.state` and `status.resources` go into a ShootState, in its order.
pub static STATEFUL_KINDS: [Kind; 10] = [
    BackupEntry::KIND,
    ContainerRuntime::KIND,
    ControlPlane::KIND,
    DNSRecord::KIND,
    Extension::KIND,
    Infrastructure::KIND,
    Network::KIND,
    OperatingSystemConfig::KIND,
    SelfHostedShootExposure::KIND,
    Worker::KIND,
];

/// The kinds in a control plane's namespace.
pub fn namespaced_kinds() -> impl Iterator<Item = &'static Kind> {
    STATEFUL_KINDS.iter().filter(|kind| kind.namespaced)
}

view! {
    /// How an Infrastructure is doing. A Shoot's status tells of its error only after minutes.
    InfrastructureHealth { status: InfrastructureStatus }
}

/// What a cache keeps of an Infrastructure's status.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InfrastructureStatus {
    pub last_error: Option<LastError>,
}

impl View for InfrastructureHealth {
    const KIND: Kind = Infrastructure::KIND;
}

view! {
    /// The worker pools of one Shoot, as a request to its provider.
    Worker { spec: WorkerSpec, status: WorkerStatus }
}

/// The fields that say whose Worker it is.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct WorkerSpec {
    /// The provider that answers for this Worker.
    pub r#type: String,
    /// `shoot` or empty for the Worker of a Shoot.
    pub class: String,
}

/// What a cache keeps of a Worker's status.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkerStatus {
    pub last_operation: Option<LastOperation>,
    pub last_error: Option<LastError>,
    pub observed_generation: i64,
    state: Fingerprint,
}

/// Lets a cache notice that a large value changed, without holding it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Value")]
struct Fingerprint(u64);

impl From<Value> for Fingerprint {
    fn from(value: Value) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl View for Worker {
    const KIND: Kind = Kind::namespaced(EXTENSIONS, "Worker", "workers");
}
