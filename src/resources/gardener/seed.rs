//! A cluster that hosts control planes, and the backups that are assigned to it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Agent, CORE,
    conditions::Condition,
    installations::{Extension, Hashed, Typed},
};
use crate::resources::{Key, Kind, Object, view};

/// Marks a Seed whose extensions are installed for the self-hosted Shoot that it runs on.
pub const SELF_HOSTED_LABEL: &str = "seed.gardener.cloud/self-hosted-shoot-cluster";
/// On a Seed: none of its Shoots is reconciled.
pub const EMERGENCY_STOP_ANNOTATION: &str = "shoot.gardener.cloud/emergency-stop-reconciliations";
/// On a ManagedSeed: the end of the gardenlet's certificate for which a new one has been asked for.
pub const EXPIRED_CERTIFICATE_ANNOTATION: &str = "espalier.dev/expired-certificate";

view! {
    /// A cluster that hosts the control planes of Shoots.
    Seed { spec: Hashed<SeedSpec>, status: SeedStatus }
}

impl Object for Seed {
    const KIND: Kind = Kind::cluster_scoped(CORE, "Seed", "seeds");
}

/// The Seed's own namespace in the garden.
pub fn namespace_of(seed: &str) -> String {
    format!("seed-{seed}")
}

/// The Seed whose namespace this would be.
pub fn owner_of(namespace: &str) -> Option<Key> {
    namespace.strip_prefix("seed-").map(Key::cluster_scoped)
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SeedSpec {
    pub provider: SeedProvider,
    pub backup: Option<Backup>,
    pub dns: SeedDns,
    pub extensions: Vec<Extension>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SeedProvider {
    pub r#type: String,
    pub region: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Backup {
    pub provider: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SeedDns {
    pub provider: Typed,
    pub internal: Option<Domain>,
    pub defaults: Vec<Domain>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Domain {
    /// The DNS provider.
    pub r#type: String,
    pub domain: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedStatus {
    pub gardener: Agent,
    pub kubernetes_version: String,
    /// Quantities by resource.
    pub allocatable: serde_json::Map<String, serde_json::Value>,
    pub conditions: Vec<Condition>,
    pub client_certificate_expiration_timestamp: Option<Timestamp>,
}

view! {
    /// An object store's bucket for the etcd backups of one seed.
    BackupBucket { spec: BucketSpec, status: BucketStatus }
}

impl Object for BackupBucket {
    const KIND: Kind = Kind::cluster_scoped(CORE, "BackupBucket", "backupbuckets");
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BucketSpec {
    pub seed_name: String,
    pub provider: Typed,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BucketStatus {
    pub last_error: Option<BucketError>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BucketError {
    pub description: String,
}

view! {
    /// One Shoot's part of a BackupBucket. It outlives the Shoot for a while.
    BackupEntry { spec: EntrySpec }
}

impl Object for BackupEntry {
    const KIND: Kind = Kind::namespaced(CORE, "BackupEntry", "backupentries");

    fn references(&self) -> Vec<Key> {
        vec![Key::cluster_scoped(&self.spec.seed_name)]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct EntrySpec {
    pub seed_name: String,
    pub bucket_name: String,
}
