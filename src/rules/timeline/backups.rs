//! A cluster's backups as entries.

use super::strand::{Entry, Source, Strand};
use crate::{
    resources::{
        Meta,
        annotations::TIMESTAMP_ANNOTATION,
        etcd_backups::{EtcdBackupConfig, JobPhase},
    },
    rules::backup::{
        restore_mark::RestoreMark,
        version::{Grade, Version},
    },
};

/// The last save of a Shoot's ShootState, and the versions in the history, if that was read.
pub fn of_shoot(state: Option<&Meta>, history: Option<&[Version]>) -> Strand {
    let saved = state.and_then(|state| {
        let message = match RestoreMark::on(state) {
            Some(mark) => format!("Version {} was restored as its ShootState", mark.id),
            None => "Its ShootState was saved".to_owned(),
        };
        Entry::at(state.annotated_time(TIMESTAMP_ANNOTATION), &message)
    });
    let kept = history.into_iter().flatten().filter_map(|Version { id, time, grade, .. }| {
        Some(Entry::at(Some(*time), &format!("Version {id} was kept as {grade}"))?.warning_if(*grade == Grade::Flawed))
    });
    let note = match history {
        Some(_) => "The history has each version that its retention still keeps.",
        None => "A ShootState keeps only the time of its last save.",
    };
    Strand::new(Source::Backup, saved.into_iter().chain(kept), note)
}

/// The backups of a KKP Cluster's etcd that have ended.
pub fn of_cluster(configs: &[EtcdBackupConfig]) -> Strand {
    let entries = configs.iter().flat_map(|config| {
        config.status.current_backups.iter().filter_map(|backup| {
            let has_failed = backup.backup_phase == JobPhase::Failed;
            let outcome =
                if has_failed { format!("has failed: {}", backup.backup_message) } else { "was completed".into() };
            let message = format!("A backup of its etcd by {} {outcome}", config.metadata.name);
            Some(Entry::at(backup.backup_finished_time, &message)?.warning_if(has_failed))
        })
    });
    Strand::new(Source::Backup, entries, "An EtcdBackupConfig lists the backups that it keeps, by default 20.")
}
