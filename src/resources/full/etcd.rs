//! The kinds by which etcd-druid is asked to run, snapshot and copy a Shoot's etcd.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{SecretReference, TopologySpreadConstraint};
use serde::{Deserialize, Serialize};

use super::{ObjectMeta, resources, status::Condition};

/// The API version of etcd-druid's kinds.
pub const DRUID: &str = "druid.gardener.cloud/v1alpha1";

resources! {
    Etcd: namespaced(DRUID, "etcds");
    EtcdOpsTask: namespaced(DRUID, "etcdopstasks");
    EtcdCopyBackupsTask: namespaced(DRUID, "etcdcopybackupstasks");
}

/// The types of the conditions that etcd-druid reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::AsRefStr)]
pub enum DruidCondition {
    /// Every member of an Etcd runs its latest spec.
    AllMembersUpdated,
    /// An Etcd's snapshots reach its store.
    BackupReady,
    /// A copy has ended well.
    Succeeded,
    /// A copy has ended badly.
    Failed,
}

impl DruidCondition {
    /// The condition of this type, if it is reported.
    pub fn find(self, conditions: &[Condition]) -> Option<&Condition> {
        conditions.iter().find(|condition| condition.r#type == self.as_ref())
    }
}

/// One etcd cluster with its backups.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Etcd {
    pub metadata: ObjectMeta,
    pub spec: EtcdSpec,
    pub status: Option<EtcdStatus>,
}

impl Etcd {
    /// Whether etcd-druid has carried out the spec as it is now.
    pub fn is_observed(&self) -> bool {
        let observed = self.status.as_ref().and_then(|status| status.observed_generation);
        observed.unwrap_or_default() == self.metadata.generation.unwrap_or_default()
    }
}

/// What etcd-druid is to run. It acts on a change only when the operation annotation asks it to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EtcdSpec {
    pub replicas: i32,
    /// The labels of the members' Pods.
    pub labels: BTreeMap<String, String>,
    /// The annotations of the members' Pods.
    pub annotations: Option<BTreeMap<String, String>>,
    pub scheduling_constraints: Option<SchedulingConstraints>,
    pub etcd: EtcdConfig,
    pub backup: BackupConfig,
    pub storage_capacity: Option<String>,
    pub priority_class_name: Option<String>,
}

/// Where the members' Pods may run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SchedulingConstraints {
    pub topology_spread_constraints: Option<Vec<TopologySpreadConstraint>>,
}

/// The settings of etcd itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EtcdConfig {
    pub client_url_tls: Option<TlsConfig>,
    pub peer_url_tls: Option<TlsConfig>,
    /// The size at which the database refuses writes.
    pub quota: Option<String>,
    pub defragmentation_schedule: Option<String>,
    pub client_service: Option<ClientService>,
}

/// Additions to the Service by which clients reach the members.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientService {
    pub annotations: Option<BTreeMap<String, String>>,
}

/// The settings of the sidecar that takes and restores snapshots.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BackupConfig {
    pub tls: Option<TlsConfig>,
    /// Without a store, no snapshots are taken.
    pub store: Option<Store>,
    pub full_snapshot_schedule: Option<String>,
    pub delta_snapshot_period: Option<String>,
    pub garbage_collection_policy: Option<String>,
    pub garbage_collection_period: Option<String>,
}

/// The Secrets that secure one listener.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TlsConfig {
    #[serde(rename = "tlsCASecretRef")]
    pub ca: CaReference,
    #[serde(rename = "serverTLSSecretRef")]
    pub server: SecretReference,
    #[serde(rename = "clientTLSSecretRef")]
    pub client: Option<SecretReference>,
}

/// The Secret, and the key in it, that holds the certificates of the trusted CAs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CaReference {
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub data_key: Option<String>,
}

/// A folder in a bucket, which holds the snapshots of one Etcd.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Store {
    pub provider: Option<String>,
    /// The bucket's name.
    pub container: String,
    pub prefix: String,
    pub secret_ref: Option<SecretReference>,
}

/// What etcd-druid reports about an Etcd.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EtcdStatus {
    pub observed_generation: Option<i64>,
    pub ready: bool,
    pub ready_replicas: i32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub last_errors: Vec<DruidError>,
}

/// One failure that etcd-druid reports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DruidError {
    pub description: String,
}

/// One job for an Etcd, such as a snapshot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EtcdOpsTask {
    pub metadata: ObjectMeta,
    pub spec: OpsTaskSpec,
    pub status: Option<OpsTaskStatus>,
}

/// Which job is to be done, and for which Etcd.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpsTaskSpec {
    pub etcd_name: String,
    pub config: OpsTaskConfig,
    /// The CRD has a default, which etcd-druid relies on.
    pub ttl_seconds_after_finished: Option<i32>,
}

/// The job of an [`EtcdOpsTask`]. Exactly one field is set.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpsTaskConfig {
    pub on_demand_snapshot: Option<OnDemandSnapshot>,
}

/// A snapshot outside the schedule.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OnDemandSnapshot {
    pub r#type: SnapshotType,
    /// Marks the last snapshot before a migration, which the copy on the new seed waits for.
    pub is_final: bool,
    /// The CRD has a default, which etcd-druid relies on.
    pub timeout_seconds_full: Option<i32>,
}

/// Whether a snapshot holds the whole database, or the changes since the last one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SnapshotType {
    #[default]
    Full,
    Delta,
    #[serde(other)]
    Unknown,
}

/// What etcd-druid reports about an [`EtcdOpsTask`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpsTaskStatus {
    pub state: Option<TaskState>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub last_errors: Vec<DruidError>,
}

/// How far an [`EtcdOpsTask`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskState {
    Pending,
    InProgress,
    Succeeded,
    Failed,
    Rejected,
    #[serde(other)]
    Unknown,
}

/// Copies snapshots from one bucket to another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EtcdCopyBackupsTask {
    pub metadata: ObjectMeta,
    pub spec: CopyTaskSpec,
    pub status: Option<CopyTaskStatus>,
}

/// From where to where the snapshots are copied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CopyTaskSpec {
    pub source_store: Store,
    pub target_store: Store,
    pub wait_for_final_snapshot: Option<WaitForFinalSnapshot>,
    /// The labels of the Pod that copies.
    pub pod_labels: Option<BTreeMap<String, String>>,
}

/// Holds a copy back until the source has a snapshot that is marked as final.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WaitForFinalSnapshot {
    pub enabled: bool,
}

/// What etcd-druid reports about an [`EtcdCopyBackupsTask`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CopyTaskStatus {
    pub conditions: Vec<Condition>,
    /// Why the copy's Job could not be made or read.
    pub last_error: Option<String>,
}
