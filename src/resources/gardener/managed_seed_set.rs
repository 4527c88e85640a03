//! A number of like seeds. Each replica is a Shoot, a ManagedSeed and a Seed of one name.

use serde::{Deserialize, Serialize};

use super::{GARDEN_NAMESPACE, ManagedSeed, conditions::Condition, names::SEED_MANAGEMENT};
use crate::resources::{Key, Kind, Meta, View, Watch, full::Time, selector::Selector, view};

view! {
    /// Asks for a number of seeds that are made from the same templates.
    ManagedSeedSet { spec: SetSpec, status: SetStatus }
}

impl View for ManagedSeedSet {
    const KIND: Kind = Kind::namespaced(SEED_MANAGEMENT, "ManagedSeedSet", "managedseedsets");
    const WATCH: Watch = Watch::InNamespace(GARDEN_NAMESPACE);
}

impl ManagedSeedSet {
    /// How many replicas it should have. A set that is being deleted should have none.
    pub fn wanted_replicas(&self) -> usize {
        if self.metadata.is_deleting() { 0 } else { self.spec.replicas.unwrap_or(1) }
    }
}

/// The name of a set's replica with this number.
pub fn replica_name(set: &str, number: u32) -> String {
    format!("{set}-{number}")
}

/// The set and the number that a replica's name stands for.
pub fn parse_replica_name(name: &str) -> Option<(Key, u32)> {
    let (set, number) = name.rsplit_once('-')?;
    let number = number.parse().ok()?;
    (replica_name(set, number) == name).then(|| (Key::new(GARDEN_NAMESPACE, set), number))
}

/// How many replicas are wanted, and by which labels they are found.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SetSpec {
    /// Without a value, it is one.
    replicas: Option<usize>,
    pub selector: Selector,
    pub shoot_template: TemplateMetadata,
}

/// The metadata that a template gives to what is made from it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct TemplateMetadata {
    pub metadata: Meta,
}

/// How far a set has come.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SetStatus {
    pub observed_generation: i64,
    pub replicas: usize,
    pub ready_replicas: usize,
    /// It only grows, so that no name is used twice.
    pub next_replica_number: u32,
    pub pending_replica: Option<PendingReplica>,
}

/// The one replica that the set waits for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct PendingReplica {
    pub name: String,
    pub reason: PendingReason,
    pub since: Option<Time>,
    /// How often the Shoot's failed operation has been retried.
    pub retries: Option<u32>,
}

/// Why a set waits for a replica.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, strum::Display)]
pub enum PendingReason {
    ShootReconciling,
    ShootDeleting,
    ShootReconcileFailed,
    ShootDeleteFailed,
    ManagedSeedPreparing,
    ManagedSeedDeleting,
    SeedNotReady,
    ShootNotHealthy,
    #[default]
    #[serde(other)]
    Unknown,
}

view! {
    /// A ManagedSeed, with what the gardenlet that sets it up reports.
    ManagedSeedReport { status: ManagedSeedStatus }
}

impl View for ManagedSeedReport {
    const KIND: Kind = ManagedSeed::KIND;
    const WATCH: Watch = ManagedSeed::WATCH;
}

/// Whether a ManagedSeed's Seed has been registered.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagedSeedStatus {
    pub observed_generation: i64,
    pub conditions: Vec<Condition>,
}
