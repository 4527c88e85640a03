//! A Seed's conditions that sum up its extensions and its backup buckets.

use std::sync::Arc;

use crate::{
    resources::gardener::{
        Seed,
        conditions::{self, Status},
        installations::ControllerInstallation,
        seed::BackupBucket,
    },
    rules::conditions::{Finding, name_some},
};

pub const EXTENSIONS_READY: &str = "ExtensionsReady";
pub const BACKUP_BUCKETS_READY: &str = "BackupBucketsReady";

/// The conditions of an installation from first to last: type, good status, and the Seed's reason otherwise.
const STEPS: [(&str, Status, &str); 4] = [
    ("Valid", Status::True, "NotAllExtensionsValid"),
    ("Installed", Status::True, "NotAllExtensionsInstalled"),
    ("Healthy", Status::True, "NotAllExtensionsHealthy"),
    ("Progressing", Status::False, "SomeExtensionsProgressing"),
];

/// `None` for a Seed that has never had an installation.
pub fn extensions(seed: &Seed, installations: &[Arc<ControllerInstallation>]) -> Option<Finding> {
    if installations.is_empty() {
        conditions::find(&seed.status.conditions, EXTENSIONS_READY)?;
    }
    for (r#type, good, reason) in STEPS {
        let problem = |installation: &Arc<ControllerInstallation>| {
            let reported = &installation.status.conditions;
            let is_incomplete = || STEPS.iter().any(|(step, ..)| conditions::find(reported, step).is_none());
            let problem = match (conditions::find(reported, r#type), r#type) {
                (Some(condition), _) if condition.status != good => &condition.message,
                (_, "Installed") if reported.is_empty() => "the gardenlet has not reported on it",
                (_, "Healthy") if is_incomplete() => "the gardenlet's report is incomplete",
                _ => return None,
            };
            Some(format!("{} ({problem:.300})", installation.metadata.name))
        };
        let problems: Vec<String> = installations.iter().filter_map(problem).collect();
        if !problems.is_empty() {
            let message = format!("These installations are not ready: {}", name_some(&problems));
            return Some(Finding::new(EXTENSIONS_READY, Status::False, reason, message));
        }
    }
    Some(Finding::new(
        EXTENSIONS_READY,
        Status::True,
        "AllExtensionsReady",
        "Every extension is installed and healthy.",
    ))
}

/// `None` for a Seed that takes no backups and never has.
pub fn backup_buckets(seed: &Seed, buckets: &[Arc<BackupBucket>]) -> Option<Finding> {
    let problem = |bucket: &Arc<BackupBucket>| {
        Some(format!("{} ({:.300})", bucket.metadata.name, bucket.status.last_error.as_ref()?.description))
    };
    let problems: Vec<String> = buckets.iter().filter_map(problem).collect();
    let (status, reason, message) = if !problems.is_empty() {
        (Status::False, "BackupBucketsError", format!("These BackupBuckets have errors: {}", name_some(&problems)))
    } else if !buckets.is_empty() {
        (Status::True, "BackupBucketsAvailable", "No BackupBucket has an error.".into())
    } else if seed.spec.backup.is_some() || conditions::find(&seed.status.conditions, BACKUP_BUCKETS_READY).is_some() {
        (Status::Unknown, "BackupBucketsGone", "The Seed has no BackupBucket.".into())
    } else {
        return None;
    };
    Some(Finding::new(BACKUP_BUCKETS_READY, status, reason, message))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::view;

    #[test]
    fn the_earliest_step_that_fails_gives_the_reason() {
        for (statuses, expected) in [
            (&["True", "True", "True", "False"][..], "AllExtensionsReady"),
            (&["True", "True", "True", "True"], "SomeExtensionsProgressing"),
            (&["True", "True", "Unknown", "True"], "NotAllExtensionsHealthy"),
            (&["True", "True", "True"], "NotAllExtensionsHealthy"),
            (&["True", "False", "False", "True"], "NotAllExtensionsInstalled"),
            (&[], "NotAllExtensionsInstalled"),
            (&["False", "False"], "NotAllExtensionsValid"),
        ] {
            let conditions: Value = STEPS
                .iter()
                .zip(statuses)
                .map(|((step, ..), status)| json!({"type": step, "status": status}))
                .collect();
            let installation = Arc::new(view(json!({"status": {"conditions": conditions}})));
            assert_eq!(extensions(&Seed::default(), &[installation]).unwrap().reason, expected, "{statuses:?}");
        }
    }
}
