//! Gardener's objects in the garden cluster.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, de::IgnoredAny};

use super::{Kind, Object, Watch, view};

const CORE: &str = "core.gardener.cloud/v1beta1";

pub const CLOUD_PROFILE: Kind = Kind::cluster_scoped(CORE, "CloudProfile", "cloudprofiles");
pub const NAMESPACED_CLOUD_PROFILE: Kind = Kind::namespaced(CORE, "NamespacedCloudProfile", "namespacedcloudprofiles");
pub const PROJECT: Kind = Kind::cluster_scoped(CORE, "Project", "projects");
pub const CREDENTIALS_BINDING: Kind =
    Kind::namespaced("security.gardener.cloud/v1alpha1", "CredentialsBinding", "credentialsbindings");

pub const GARDEN_NAMESPACE: &str = "garden";
pub const SEED_LEASE_NAMESPACE: &str = "gardener-system-seed-lease";

pub const OPERATION_ANNOTATION: &str = "gardener.cloud/operation";
pub const TIMESTAMP_ANNOTATION: &str = "gardener.cloud/timestamp";
/// On a gardenlet's Lease: the jobs that an operator has given to Espalier, separated by commas.
pub const HAND_OVER_ANNOTATION: &str = "espalier.dev/hand-over";

view! {
    /// A user's Kubernetes cluster.
    Shoot { spec: ShootSpec, status: ShootStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ShootSpec {
    /// The seed that should host the control plane.
    pub seed_name: String,
    pub hibernation: Hibernation,
    pub provider: Provider,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hibernation {
    /// Whether the Shoot should be asleep.
    pub enabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provider {
    /// The worker pools. A Shoot with none is workerless.
    #[schemars(with = "Vec<serde_json::Value>")]
    pub workers: Vec<IgnoredAny>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ShootStatus {
    /// The seed that hosts the control plane now.
    pub seed_name: String,
    /// The control plane's namespace on the seed.
    #[serde(rename = "technicalID")]
    pub technical_id: String,
    pub uid: String,
    /// Whether the Shoot is asleep.
    pub hibernated: bool,
    pub last_operation: Option<LastOperation>,
    pub gardener: Agent,
}

/// The program that last acted on an object.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    pub version: String,
}

impl Agent {
    /// Whether it is known to be older than Gardener v1.`minor`.
    pub fn predates(&self, minor: u64) -> bool {
        semver::Version::parse(self.version.trim_start_matches('v')).is_ok_and(|it| (it.major, it.minor) < (1, minor))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LastOperation {
    #[schemars(with = "String")]
    pub r#type: OperationType,
    #[schemars(with = "String")]
    pub state: OperationState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum OperationType {
    Create,
    Reconcile,
    Delete,
    #[serde(alias = "LiveMigrate")]
    Migrate,
    Restore,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum OperationState {
    Pending,
    Processing,
    Succeeded,
    Error,
    Failed,
    Aborted,
    #[default]
    #[serde(other)]
    Unknown,
}

impl LastOperation {
    pub fn is_unfinished(self, r#type: OperationType) -> bool {
        self.r#type == r#type && self.state != OperationState::Succeeded
    }
}

impl Shoot {
    /// The seed that answers for the Shoot: where it runs, or else where it is scheduled.
    pub fn seed_name(&self) -> Option<&str> {
        self.seed_names().next()
    }

    /// The seeds that may hold parts of the Shoot; two during a migration.
    pub fn seed_names(&self) -> impl Iterator<Item = &str> {
        let (current, wanted) = (self.status.seed_name.as_str(), self.spec.seed_name.as_str());
        [current].into_iter().chain((wanted != current).then_some(wanted)).filter(|name| !name.is_empty())
    }

    pub fn operation_type(&self) -> Option<OperationType> {
        self.status.last_operation.map(|operation| operation.r#type)
    }

    pub fn is_unfinished(&self, r#type: OperationType) -> bool {
        self.status.last_operation.is_some_and(|operation| operation.is_unfinished(r#type))
    }

    /// From the change of `spec.seedName` until the new seed starts to restore.
    pub fn is_leaving_its_seed(&self) -> bool {
        self.seed_names().count() > 1 || self.operation_type() == Some(OperationType::Migrate)
    }

    /// From the change of `spec.seedName` until the restore has succeeded.
    pub fn is_migrating(&self) -> bool {
        self.is_leaving_its_seed() || self.is_unfinished(OperationType::Restore)
    }
}

impl Object for Shoot {
    const KIND: Kind = Kind::namespaced(CORE, "Shoot", "shoots");

    fn control_plane_namespace(&self) -> Option<&str> {
        Some(self.status.technical_id.as_str()).filter(|namespace| !namespace.is_empty())
    }
}

view! {
    /// A cluster that hosts the control planes of Shoots.
    Seed { status: SeedStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SeedStatus {
    pub gardener: Agent,
}

impl Object for Seed {
    const KIND: Kind = Kind::cluster_scoped(CORE, "Seed", "seeds");
}

view! {
    /// What a Shoot needs to be restored on another seed, its private keys included.
    ShootState {}
}

impl Object for ShootState {
    const KIND: Kind = Kind::namespaced(CORE, "ShootState", "shootstates");
    const WATCH: Watch = Watch::MetadataOnly;
}

view! {
    /// Says that the seed of this name is itself a Shoot.
    ManagedSeed {}
}

impl Object for ManagedSeed {
    const KIND: Kind = Kind::namespaced("seedmanagement.gardener.cloud/v1alpha1", "ManagedSeed", "managedseeds");
    const WATCH: Watch = Watch::InNamespace(GARDEN_NAMESPACE);
}

view! {
    /// A gardenlet's heartbeat, named after its seed.
    SeedLease { spec: LeaseSpec }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LeaseSpec {
    #[schemars(skip)]
    pub renew_time: Option<Timestamp>,
}

impl Object for SeedLease {
    const KIND: Kind = Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases");
    const WATCH: Watch = Watch::InNamespace(SEED_LEASE_NAMESPACE);
}
