//! Gardener's extension objects, which live on a seed.

use std::hash::{DefaultHasher, Hash, Hasher};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Kind, Object,
    gardener::{LastOperation, Shoot},
    view,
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

/// The kinds whose `status.state` and `status.resources` go into a ShootState, in its order.
pub static STATEFUL_KINDS: [Kind; 10] = [
    Kind::cluster_scoped(EXTENSIONS, "BackupEntry", "backupentries"),
    Kind::namespaced(EXTENSIONS, "ContainerRuntime", "containerruntimes"),
    Kind::namespaced(EXTENSIONS, "ControlPlane", "controlplanes"),
    Kind::namespaced(EXTENSIONS, "DNSRecord", "dnsrecords"),
    Kind::namespaced(EXTENSIONS, "Extension", "extensions"),
    Kind::namespaced(EXTENSIONS, "Infrastructure", "infrastructures"),
    Kind::namespaced(EXTENSIONS, "Network", "networks"),
    Kind::namespaced(EXTENSIONS, "OperatingSystemConfig", "operatingsystemconfigs"),
    Kind::namespaced(EXTENSIONS, "SelfHostedShootExposure", "selfhostedshootexposures"),
    Worker::KIND,
];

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
