//! Whether a Cluster's etcd has the backup that its schedules promise.

use std::sync::Arc;

use jiff::{Timestamp, tz::TimeZone};

use crate::{
    resources::{
        etcd_backups::{EtcdBackupConfig, JobPhase},
        kubermatic::Cluster,
    },
    rules::{backup::readiness::Freshness, cron::Cron},
};

/// How a Cluster's backups stand.
#[derive(Clone, Debug)]
pub struct EtcdReadiness {
    /// `None` if that cannot be told.
    pub freshness: Option<Freshness>,
    pub reason: String,
    /// When the last backup that is still kept was completed.
    pub last: Option<Timestamp>,
}

impl EtcdReadiness {
    /// For a Cluster whose EtcdBackupConfigs cannot be read.
    pub fn unknown() -> Self {
        Self { freshness: None, reason: "its EtcdBackupConfigs cannot be read".into(), last: None }
    }

    /// The word that the API has for its freshness.
    pub fn name(&self) -> &'static str {
        self.freshness.map_or("unknown", Freshness::name)
    }
}

/// Judges a Cluster by the EtcdBackupConfigs in its namespace. One missed run may be a Job that is still running.
pub fn judge(cluster: &Cluster, configs: &[Arc<EtcdBackupConfig>], now: Timestamp) -> EtcdReadiness {
    let configs: Vec<_> = configs.iter().filter(|config| !config.metadata.is_deleting()).collect();
    let backups = configs.iter().flat_map(|config| &config.status.current_backups);
    let kept =
        backups.clone().filter(|it| it.backup_phase == JobPhase::Completed && it.delete_phase == JobPhase::NotStarted);
    let last = kept.filter_map(|backup| backup.backup_finished_time).max();
    let verdict = |freshness, reason: &str| EtcdReadiness { freshness, reason: reason.into(), last };
    if cluster.metadata.is_deleting() {
        return verdict(Some(Freshness::NotExpected), "the Cluster is being deleted");
    }

    let mut deadlines = Vec::new();
    for config in configs.iter().filter(|config| !config.spec.schedule.is_empty()) {
        let Ok(cron) = config.spec.schedule.parse::<Cron>() else {
            return verdict(None, &format!("the schedule of EtcdBackupConfig {} cannot be read", config.metadata.name));
        };
        let first_run = last.or(config.metadata.creation_timestamp).and_then(|since| cron.next(since, &TimeZone::UTC));
        deadlines.extend(first_run.and_then(|run| cron.next(run, &TimeZone::UTC)));
    }
    let failure = backups.filter(|it| it.backup_phase == JobPhase::Failed).max_by_key(|it| it.backup_finished_time);
    match (deadlines.into_iter().min(), failure.filter(|it| it.backup_finished_time > last)) {
        (None, _) => verdict(Some(Freshness::NotExpected), "no EtcdBackupConfig schedules backups"),
        (Some(deadline), _) if now <= deadline && last.is_some() => {
            verdict(Some(Freshness::Fresh), "fewer than two scheduled backups have been missed")
        }
        (Some(deadline), _) if now <= deadline => {
            verdict(Some(Freshness::NotExpected), "its schedule has only just begun")
        }
        (Some(_), Some(failure)) => {
            verdict(Some(Freshness::Overdue), &format!("the last backup has failed: {}", failure.backup_message))
        }
        (Some(_), None) => verdict(Some(Freshness::Overdue), "two scheduled backups have been missed"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn only_a_completed_backup_that_is_kept_counts() {
        let backup = |time: &str, phase: &str| json!({"backupFinishedTime": format!("2030-01-01T{time}:00Z"), "backupPhase": phase});
        let deleted =
            json!({"backupFinishedTime": "2030-01-01T11:50:00Z", "backupPhase": "Completed", "deletePhase": "Running"});
        for (schedule, backups, expected) in [
            ("@every 20m", json!([backup("11:25", "Completed")]), "fresh"),
            ("@every 20m", json!([backup("11:15", "Completed")]), "overdue"),
            ("0 * * * *", json!([backup("09:01", "Completed"), backup("11:01", "Failed")]), "overdue"),
            ("@every 20m", json!([deleted]), "overdue"),
            ("@daily", json!([]), "not-expected"),
            ("", json!([backup("01:00", "Completed")]), "not-expected"),
            ("often", json!([backup("11:59", "Completed")]), "unknown"),
        ] {
            let config = view(json!({
                "metadata": {"creationTimestamp": "2030-01-01T00:30:00Z"},
                "spec": {"schedule": schedule},
                "status": {"currentBackups": backups},
            }));
            let judged = judge(&Cluster::default(), &[Arc::new(config)], "2030-01-01T12:00:00Z".parse().unwrap());
            assert_eq!(judged.name(), expected, "{schedule} {backups}");
        }
    }
}
