//! Gardener's extension objects, which live on a seed.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    marker::PhantomData,
};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Kind, Meta, Object,
    gardener::{LastOperation, Shoot},
    json, opaque, view,
};

const EXTENSIONS: &str = "extensions.gardener.cloud/v1alpha1";

/// On a Worker whose machines are Espalier's to replace and delete. It sets this itself where that does no harm.
pub const ADOPTED_ANNOTATION: &str = "espalier.dev/adopted";
/// On a Shoot that is to be deleted without cleaning up.
pub const FORCE_DELETION_ANNOTATION: &str = "confirmation.gardener.cloud/force-deletion";

view! {
    /// The gardenlet's copy of a Shoot for the extensions. It is named after the control plane's namespace.
    ShootCluster { spec: ClusterSpec }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClusterSpec {
    pub shoot: Shoot,
}

impl Object for ShootCluster {
    const KIND: Kind = Kind::cluster_scoped(EXTENSIONS, "Cluster", "clusters");
}

opaque! {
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
    /// The worker pools of one Shoot, as a request to its provider.
    Worker { spec: WorkerSpec, status: WorkerStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WorkerSpec {
    /// The provider that answers for this Worker.
    pub r#type: String,
    /// `shoot` or empty for the Worker of a Shoot.
    pub class: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkerStatus {
    pub last_operation: Option<LastOperation>,
    pub observed_generation: i64,
    #[schemars(skip)]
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

impl Object for Worker {
    const KIND: Kind = Kind::namespaced(EXTENSIONS, "Worker", "workers");
}

/// Of a `K`, only whether its part of a backup has changed. Its metadata alone would wake us with each health report.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(bound = "")]
pub struct Stateful<K> {
    #[serde(default)]
    metadata: Meta,
    #[serde(default)]
    status: HeldState,
    #[serde(skip)]
    kind: PhantomData<K>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub struct HeldState(Option<Fingerprint>);

impl From<Value> for HeldState {
    fn from(status: Value) -> Self {
        let (state, resources) = (status.get("state"), json::items(&status, "/resources"));
        // The objects that it names are not watched, but an extension changes them in an operation.
        let operation = status.get("lastOperation").filter(|_| !resources.is_empty());
        Self((state.is_some() || !resources.is_empty()).then(|| json!([state, resources, operation]).into()))
    }
}

impl<K> Stateful<K> {
    /// `None` if a backup takes nothing from it.
    pub fn state(&self) -> Option<HeldState> {
        Some(self.status).filter(|held| held.0.is_some() && !self.metadata.is_deleting())
    }
}

impl<K> AsRef<Meta> for Stateful<K> {
    fn as_ref(&self) -> &Meta {
        &self.metadata
    }
}

impl<K: Object> Object for Stateful<K> {
    const KIND: Kind = K::KIND;
}
