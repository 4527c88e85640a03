//! A cluster that hosts control planes, and the backups that are assigned to it.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::references::Ipv6Ranges;
use super::{
    Agent, CORE,
    conditions::Condition,
    installations::Hashed,
    operation::{OperationState, OperationType},
    references::{Extension, NamedResource, Taint, Typed},
};
use crate::resources::{Excerpt, Key, Kind, Reference, View, hash::sha256_of_members, lenient, view};

/// Marks a Seed whose extensions are installed for the self-hosted Shoot that it runs on.
pub const SELF_HOSTED_LABEL: &str = "seed.gardener.cloud/self-hosted-shoot-cluster";

view! {
    /// A cluster that hosts the control planes of Shoots.
    Seed {
        spec: Hashed<SeedSpec>,
        status: SeedStatus,
        /// A hash of all labels and annotations, also of those that `metadata` does not keep.
        metadata_hash: String
    }
}

impl View for Seed {
    const KIND: Kind = Kind::cluster_scoped(CORE, "Seed", "seeds");

    fn redact(object: &mut Value) {
        let hash = sha256_of_members(object, &["/metadata/labels", "/metadata/annotations"]);
        if let Some(object) = object.as_object_mut() {
            object.insert("metadataHash".into(), hash.into());
        }
    }
}

/// The Seed's own namespace in the garden.
pub fn namespace_of(seed: &str) -> String {
    format!("seed-{seed}")
}

/// The Seed whose namespace this would be.
pub fn owner_of(namespace: &str) -> Option<Key> {
    namespace.strip_prefix("seed-").map(Key::cluster_scoped)
}

/// Where a seed runs, and what it offers to its Shoots.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedSpec {
    pub provider: SeedProvider,
    pub backup: Option<Backup>,
    pub dns: SeedDns,
    pub resources: Vec<NamedResource>,
    pub extensions: Vec<Extension>,
    /// Only a Shoot that tolerates each of these may move here.
    pub taints: Vec<Taint>,
    /// The restrictions that Shoots on this seed may ask for.
    pub access_restrictions: Vec<Reference>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub settings: SeedSettings,
    #[serde(deserialize_with = "lenient::or_default")]
    pub networks: Ipv6Ranges,
}

/// The switches of a seed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedSettings {
    pub scheduling: Scheduling,
    pub zone_selection: ZoneSelection,
}

/// Whether a control plane is to run in a zone of its Shoot's machines.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ZoneSelection {
    /// `Prefer` or `Enforce`.
    pub mode: String,
}

/// Whether Gardener's scheduler uses a seed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Scheduling {
    /// Without a value, it does.
    pub visible: Option<bool>,
}

/// The cloud that a seed runs in.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SeedProvider {
    pub r#type: String,
    pub region: String,
    pub zones: Vec<String>,
}

/// The object store for the backups of a seed's etcds.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Backup {
    pub provider: String,
}

/// The DNS services and domains of a seed and its Shoots.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SeedDns {
    pub provider: Typed,
    pub internal: Option<Domain>,
    pub defaults: Vec<Domain>,
}

/// A domain, and the DNS service that keeps it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Domain {
    /// The DNS provider.
    pub r#type: String,
    pub domain: String,
}

/// What a seed's gardenlet and the garden's controllers report.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedStatus {
    pub gardener: Agent,
    pub kubernetes_version: String,
    /// Quantities by resource.
    pub allocatable: serde_json::Map<String, Value>,
    /// The same, with what is reserved.
    #[serde(deserialize_with = "lenient::or_default")]
    pub capacity: serde_json::Map<String, Value>,

    pub conditions: Vec<Condition>,
    pub client_certificate_expiration_timestamp: Option<Timestamp>,
    pub observed_generation: Option<i64>,
    pub last_operation: Option<SeedOperation>,
}

/// What the gardenlet last did to set its seed up.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedOperation {
    #[serde(deserialize_with = "lenient::or_default")]
    pub r#type: OperationType,

    pub state: OperationState,
    pub description: Excerpt,
    pub last_update_time: Option<Timestamp>,
}

view! {
    /// An object store's bucket for the etcd backups of one seed.
    BackupBucket { spec: BucketSpec, status: BucketStatus }
}

impl View for BackupBucket {
    const KIND: Kind = Kind::cluster_scoped(CORE, "BackupBucket", "backupbuckets");
}

/// Which seed looks after a bucket, and in which cloud it is.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BucketSpec {
    pub seed_name: String,
    /// The self-hosted Shoot that looks after it in place of a seed.
    pub shoot_ref: Option<Box<Reference>>,
    pub provider: Typed,
}

/// What the gardenlet reports about a bucket.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BucketStatus {
    pub last_error: Option<BucketError>,
}

/// Why the last operation on a bucket has failed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct BucketError {
    pub description: String,
}

view! {
    /// One Shoot's part of a BackupBucket. It outlives the Shoot for a while.
    BackupEntry { spec: EntrySpec }
}

impl BackupEntry {
    /// The self-hosted Shoot that looks after it, if any.
    pub fn shoot(&self) -> Option<Key> {
        self.spec.shoot_ref.as_ref().map(|shoot| shoot.key(&self.metadata.namespace))
    }
}

impl View for BackupEntry {
    const KIND: Kind = Kind::namespaced(CORE, "BackupEntry", "backupentries");

    fn references(&self) -> Vec<Key> {
        [Key::cluster_scoped(&self.spec.seed_name)].into_iter().chain(self.shoot()).collect()
    }
}

/// Which seed looks after an entry, and in which bucket it is.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EntrySpec {
    pub seed_name: String,
    /// The self-hosted Shoot that looks after it in place of a seed.
    pub shoot_ref: Option<Box<Reference>>,
    pub bucket_name: String,
}
