//! The condition that sums up a Seed's backup buckets.

use std::sync::Arc;

use crate::{
    resources::gardener::{
        Seed,
        conditions::{self, BACKUP_BUCKETS_READY, Status},
        seed::BackupBucket,
    },
    rules::conditions::{Finding, name_some},
};

#[derive(Clone, Copy, Debug, strum::AsRefStr)]
#[strum(prefix = "BackupBuckets")]
enum Reason {
    Available,
    Error,
    Gone,
}

/// What the Seed's buckets amount to. `None` is for a Seed that has never had one, as in Gardener.
pub fn check(seed: &Seed, buckets: &[Arc<BackupBucket>]) -> Option<Finding> {
    let finding = |status, reason, message: &str| Some(Finding::new(BACKUP_BUCKETS_READY, status, reason, message));
    let problems: Vec<String> = buckets.iter().filter_map(|bucket| problem(bucket)).collect();
    let had_buckets = conditions::find(&seed.status.conditions, BACKUP_BUCKETS_READY).is_some();
    if !problems.is_empty() {
        finding(Status::False, Reason::Error, &format!("These BackupBuckets have errors: {}", name_some(&problems)))
    } else if !buckets.is_empty() {
        finding(Status::True, Reason::Available, "No BackupBucket has an error.")
    } else if had_buckets {
        finding(Status::Unknown, Reason::Gone, "The Seed has no BackupBucket.")
    } else {
        None
    }
}

fn problem(bucket: &BackupBucket) -> Option<String> {
    let error = bucket.status.last_error.as_ref()?;
    Some(format!("{} ({:.300})", bucket.metadata.name, error.description))
}
