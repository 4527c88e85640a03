//! What the flags and the configuration file decide, by feature.

use std::{path::PathBuf, sync::Arc, time::Duration};

use super::{backup::history::History, worker::plugin::WorkerSettings};
use crate::rules::{
    images::Vector,
    limits::Limits,
    ownership::ManagerElection,
    policy::{FeatureGates, Policy},
};

const DEFAULT_BACKUP_PERIOD: Duration = Duration::from_hours(6);
/// etcd's default limit on one request.
const DEFAULT_MAX_BACKUP_BYTES: usize = 1536 * 1024;
const DEFAULT_GRACE_PERIOD: Duration = Duration::from_secs(30);

/// The settings of one process. They do not change while it runs.
#[derive(Clone, Debug)]
pub struct Settings {
    pub workers: WorkerSettings,
    pub kubermatic: KubermaticSettings,
    pub backups: BackupSettings,
    /// Where every version of a backup is kept, if anywhere.
    pub history: Option<Arc<History>>,
    /// The settings of Gardener's controllers.
    pub policy: Policy,
    /// Whether the configuration file is that of Gardener's manager, which leaves nothing to assume.
    pub is_from_managers_file: bool,
    pub feature_gates: FeatureGates,
    pub manager_election: ManagerElection,
    pub images: Vector,
    pub limits: Limits,
    /// How long a shadow waits for somebody else to make a write, before it reports it.
    pub shadow_grace_period: Duration,
    /// In the sandbox: the folder that stands for DNS, in which each name is a file that holds its address.
    pub simulated_dns: Option<PathBuf>,
}

/// Which KKP Clusters are ours, and as which KKP we write their status.
#[derive(Clone, Debug, Default)]
pub struct KubermaticSettings {
    /// Overrides the version in the KubermaticConfiguration.
    pub version: Option<String>,
    /// The `worker-name` label of the Clusters that are ours.
    pub worker_name: String,
    /// Whether a caller's right to a Cluster also counts if its seed grants it.
    pub asks_seeds: bool,
}

/// How often backups are taken, and how large they may be.
#[derive(Clone, Copy, Debug)]
pub struct BackupSettings {
    /// A Shoot in which nothing changes is saved again after this long.
    pub period: Duration,
    /// The size of the largest ShootState that is written.
    pub max_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            workers: WorkerSettings::default(),
            kubermatic: KubermaticSettings::default(),
            backups: BackupSettings { period: DEFAULT_BACKUP_PERIOD, max_bytes: DEFAULT_MAX_BACKUP_BYTES },
            history: None,
            policy: Policy::default(),
            is_from_managers_file: false,
            feature_gates: FeatureGates::default(),
            manager_election: ManagerElection::default(),
            images: Vector::built_in(),
            limits: Limits::default(),
            shadow_grace_period: DEFAULT_GRACE_PERIOD,
            simulated_dns: None,
        }
    }
}
