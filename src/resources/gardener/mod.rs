//! Gardener's objects in the garden cluster.

pub mod bindings;
pub mod cloud_profile;
pub mod conditions;
pub mod installations;
pub mod maintenance;
pub mod plant;
pub mod project;
pub mod seed;
pub mod shoot;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::{seed::Seed, shoot::Shoot};
use super::{Kind, Object, Watch, kubernetes::LEASE, view};

const CORE: &str = "core.gardener.cloud/v1beta1";

pub const GARDEN_NAMESPACE: &str = "garden";
pub const SEED_LEASE_NAMESPACE: &str = "gardener-system-seed-lease";

/// Gardener's own finalizer, which has no domain.
pub const FINALIZER: &str = "gardener";
pub const ROLE_LABEL: &str = "gardener.cloud/role";
pub const OPERATION_ANNOTATION: &str = "gardener.cloud/operation";
pub const TIMESTAMP_ANNOTATION: &str = "gardener.cloud/timestamp";
/// Without it, Gardener's API server refuses to delete a Shoot or a Project.
pub const CONFIRMATION_ANNOTATION: &str = "confirmation.gardener.cloud/deletion";
/// On another program's Lease: the jobs that an operator has given to Espalier, separated by commas.
pub const HAND_OVER_ANNOTATION: &str = "espalier.dev/hand-over";

/// The program that last acted on an object.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    pub version: String,
}

impl Agent {
    /// The release of Gardener whose formats we write, with ours as build metadata.
    pub const ESPALIER: &str = concat!("v1.149.3+espalier-", env!("CARGO_PKG_VERSION"));

    /// Of any release.
    pub fn is_espalier(&self) -> bool {
        self.version.contains("+espalier-")
    }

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
    /// In percent.
    pub progress: i32,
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
    pub fn is(self, r#type: OperationType, state: OperationState) -> bool {
        (self.r#type, self.state) == (r#type, state)
    }

    pub fn is_unfinished(self, r#type: OperationType) -> bool {
        self.r#type == r#type && self.state != OperationState::Succeeded
    }
}

pub const BASTION: Kind = Kind::namespaced("operations.gardener.cloud/v1alpha1", "Bastion", "bastions");

view! {
    /// What a Shoot needs to be restored on another seed, its private keys included.
    ShootState {}
}

impl Object for ShootState {
    const KIND: Kind = Kind::namespaced(CORE, "ShootState", "shootstates");
    const WATCH: Watch = Watch::MetadataOnly;
    const KEEPS_VERSION: bool = true;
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
    pub holder_identity: String,
    pub lease_duration_seconds: Option<i32>,
    pub renew_time: Option<Timestamp>,
}

impl Object for SeedLease {
    const KIND: Kind = LEASE;
    const WATCH: Watch = Watch::InNamespace(SEED_LEASE_NAMESPACE);
}

view! {
    /// The leader election of gardener-controller-manager. Its cache is narrowed to the configured name.
    ManagerLease { spec: LeaseSpec }
}

impl Object for ManagerLease {
    const KIND: Kind = SeedLease::KIND;
}
