//! KKP's backups of a Cluster's etcd.

use jiff::Timestamp;
use serde::Deserialize;

use super::{Excerpt, Kind, View, kubermatic::KUBERMATIC, view};

view! {
    /// Asks for backups of the Cluster in whose namespace it is, and records those that are kept.
    EtcdBackupConfig { spec: BackupConfigSpec, status: BackupConfigStatus }
}

impl View for EtcdBackupConfig {
    const KIND: Kind = Kind::namespaced(KUBERMATIC, "EtcdBackupConfig", "etcdbackupconfigs");
}

/// When backups are taken.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct BackupConfigSpec {
    /// In cron's syntax. Without one, a single backup is taken.
    pub schedule: String,
}

/// The backups that KKP has scheduled, and not yet forgotten.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BackupConfigStatus {
    pub current_backups: Box<[EtcdBackup]>,
}

/// One backup.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EtcdBackup {
    pub backup_finished_time: Option<Timestamp>,
    pub backup_phase: JobPhase,
    pub backup_message: Excerpt,
    pub delete_phase: JobPhase,
}

/// How far the Job has come that takes or deletes a backup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum JobPhase {
    Running,
    Completed,
    Failed,
    #[default]
    #[serde(other)]
    NotStarted,
}
