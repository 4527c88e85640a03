//! The messages of `BackupService` that tell of readiness.

use std::collections::BTreeMap;

use crate::{
    api::{
        convert::{self, count},
        proto,
    },
    operations::{Context, backup::readiness::Readiness, kubermatic::backups::ClusterBackups, lists::Visibility},
    rules::backup::readiness::{Freshness, Outline},
};

const NAMED_MACHINES: usize = 20;
const MAX_CLUSTERS: usize = 1000;

/// The message for one Shoot. `visibility` decides how much of an error the caller learns.
pub fn row(context: &Context, visibility: &Visibility, readiness: Readiness) -> proto::BackupReadiness {
    let Readiness { status, saved, live, unsaved_machines, obstacles, gaps } = readiness;
    let (freshness, reason) = status.verdict();
    proto::BackupReadiness {
        seed: status.seed().into(),
        freshness: freshness.name().into(),
        reason: reason.into(),
        save_time: convert::time(status.save_time()),
        saved: saved.as_deref().map(outline),
        live: live.as_ref().map(outline),
        limit_bytes: count(context.settings.backups.max_bytes),
        unsaved_machine_count: unsaved_machines.as_ref().map(|names| count(names.len())),
        unsaved_machines: unsaved_machines.into_iter().flatten().take(NAMED_MACHINES).collect(),
        can_migrate: obstacles.as_ref().map(Vec::is_empty),
        obstacles: obstacles.unwrap_or_default(),
        gaps: gaps.iter().map(|gap| visibility.explain(gap)).collect(),
        simulated: status.is_simulated(),
        restored_id: status.findings.restored.map(|mark| mark.id).unwrap_or_default(),
        lost_keys: status.findings.lost_keys,
        namespace: status.key.namespace,
        name: status.key.name,
    }
}

/// The messages for the KKP Clusters that have the freshness `only`, and the counts of all.
pub fn clusters(
    mut all: Vec<ClusterBackups>,
    only: Option<Freshness>,
) -> (Vec<proto::ClusterBackupReadiness>, BTreeMap<String, i32>) {
    let mut counts = BTreeMap::new();
    for backups in &all {
        *counts.entry(backups.readiness.name().to_owned()).or_default() += 1;
    }
    all.retain(|backups| only.is_none() || backups.readiness.freshness == only);
    all.sort_by_key(|backups| backups.readiness.freshness != Some(Freshness::Overdue));
    (all.into_iter().take(MAX_CLUSTERS).map(cluster).collect(), counts)
}

/// The message for one KKP Cluster.
pub fn cluster(ClusterBackups { seed, cluster, readiness }: ClusterBackups) -> proto::ClusterBackupReadiness {
    proto::ClusterBackupReadiness {
        name: cluster.metadata.name.clone(),
        seed,
        freshness: readiness.name().into(),
        save_time: convert::time(readiness.last),
        reason: readiness.reason,
        simulated: cluster.metadata.is_simulated(),
    }
}

/// The message for one entry's label and size.
pub fn entry((name, size): &(String, usize)) -> proto::SavedEntry {
    proto::SavedEntry { name: name.clone(), size_bytes: count(*size) }
}

fn outline(outline: &Outline) -> proto::BackupOutline {
    proto::BackupOutline {
        size_bytes: count(outline.size_bytes),
        largest_entries: outline.largest.iter().map(entry).collect(),
        machine_count: count(outline.machines.len()),
        old_format: outline.has_old_format,
    }
}
