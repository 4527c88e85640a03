//! The configuration file. Its controller keys are named as in a gardenlet's.

use std::{num::NonZeroUsize, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::Value;

use crate::{controllers::Name, operations::Settings, resources::json};

const DEFAULT_CONCURRENCY: usize = 5;
const DEFAULT_BACKUP_PERIOD: Duration = Duration::from_hours(6);
/// etcd's default limit on one request.
const DEFAULT_MAX_BACKUP_BYTES: usize = 1536 * 1024;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    controllers: Controllers,
    backups: Backups,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Controllers {
    mcm: Controller,
    worker_state: Controller,
    shoot_state: PeriodicController,
    cluster_status: Controller,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Controller {
    concurrent_syncs: Option<usize>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct PeriodicController {
    concurrent_syncs: Option<usize>,
    sync_period: Option<SignedDuration>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Backups {
    max_size_bytes: Option<NonZeroUsize>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let config = std::fs::read_to_string(path).map_err(Into::into).and_then(|text| Self::parse(&text));
        config.with_context(|| format!("cannot use the configuration file {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        // Comments that the parser keeps count against a small budget.
        let options = serde_saphyr::options! { emit_comments: false };
        let mut documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options)?;
        if documents.len() > 1 {
            bail!("it holds {} YAML documents; merge them into one", documents.len());
        }
        let Some(document) = documents.pop() else { return Ok(Self::default()) };
        // A section whose keys are all commented out is null.
        let config: Self = serde_path_to_error::deserialize(json::without_nulls(document))
            .map_err(|error| anyhow!("{error} (counts and sizes are plain numbers; a period reads like 6h or 90m)"))?;
        let period = config.controllers.shoot_state.sync_period;
        // A ShootState's timestamp counts in seconds.
        ensure!(
            period.is_none_or(|period| period.as_secs() >= 1),
            "controllers.shootState.syncPeriod must be at least 1s"
        );
        Ok(config)
    }

    /// Per seed. 0 switches the controller off.
    pub fn concurrency(&self, controller: Name) -> usize {
        let controllers = &self.controllers;
        match controller {
            Name::Mcm => controllers.mcm.concurrent_syncs,
            Name::WorkerState => controllers.worker_state.concurrent_syncs,
            Name::ShootState => controllers.shoot_state.concurrent_syncs,
            Name::ClusterStatus => controllers.cluster_status.concurrent_syncs,
        }
        .unwrap_or(DEFAULT_CONCURRENCY)
    }

    /// The settings that this file gives, with the flags' defaults for the rest.
    pub fn settings(&self) -> Settings {
        let period = self.controllers.shoot_state.sync_period;
        Settings {
            worker_type: String::new(),
            kubermatic_version: None,
            worker_name: String::new(),
            backup_period: period.map_or(DEFAULT_BACKUP_PERIOD, SignedDuration::unsigned_abs),
            max_backup_bytes: self.backups.max_size_bytes.map_or(DEFAULT_MAX_BACKUP_BYTES, NonZeroUsize::get),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "controllers:\n  shootState:\n    concurrentSyncs: 0\n    syncPeriod: 1h30m0s\n";

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = Config::parse(CLEAN).unwrap();
        assert_eq!((clean.concurrency(Name::ShootState), clean.settings().backup_period), (0, Duration::from_mins(90)));
        for text in [
            CLEAN.replace('\n', "\r\n"),
            format!("\u{feff}{CLEAN}"),
            format!("# ours\n---\n{CLEAN}# end\n---\n"),
            CLEAN.replace("  shootState", &format!("{}  shootState", "  # why\n".repeat(100))),
            format!("{CLEAN}  mcm:\n    # concurrentSyncs: 3\n"),
        ] {
            assert_eq!(Config::parse(&text).unwrap(), clean, "{text:?}");
        }
        assert_eq!(Config::parse("# nothing yet\n").unwrap(), Config::default());
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            (CLEAN.replace("shootState", "shootstate"), "shootstate"),
            (CLEAN.replace("1h30m0s", "-1h"), "syncPeriod"),
            (CLEAN.replace("1h30m0s", "90"), "syncPeriod"),
            (CLEAN.replace(": 0", ": -1"), "concurrentSyncs"),
            (format!("{CLEAN}---\n{CLEAN}"), "2 YAML documents"),
        ] {
            let error = format!("{:#}", Config::parse(&text).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
