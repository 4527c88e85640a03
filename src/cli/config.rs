//! The configuration file: ours, or Gardener's `ControllerManagerConfiguration`. They share their keys.

use std::{collections::BTreeMap, num::NonZeroUsize, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    controllers::registry::ENTRIES,
    operations::settings::{BackupSettings, Settings},
    resources::json,
    rules::{
        backup::retention::Retention,
        limits::{DEEPEST_NESTING, LARGEST_PAGE, Limits},
        ownership::ManagerElection,
        policy::{FeatureGates, Period, Policy, ProjectQuota},
    },
};

const GARDENER_KIND: &str = "ControllerManagerConfiguration";
/// What tonic's services decode.
const LARGEST_BODY: usize = 4 * 1024 * 1024;
const MAX_CONCURRENCY: usize = 1000;

/// What a configuration file says. The default is that of an empty file.
#[derive(Debug, Default, PartialEq)]
pub struct Config {
    /// By the `config_key` of a controller. 0 switches it off.
    pub concurrency: BTreeMap<&'static str, usize>,
    /// Whether the file has the block `controllers.event`. As in Gardener, even an empty one turns that controller on.
    pub has_event_settings: bool,
    backup_period: Option<Period>,
    policy: Policy,
    backups: Backups,
    feature_gates: FeatureGates,
    limits: Limits,
    shadow_grace_period: Option<Period>,
    manager_election: ManagerElection,
    is_gardeners: bool,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Backups {
    max_size_bytes: Option<NonZeroUsize>,
    history: Retention,
}

impl Config {
    /// Reads and checks the file, and logs the keys of a file of Gardener's that mean nothing here.
    pub fn load(path: &Path) -> Result<Self> {
        let config = std::fs::read_to_string(path).map_err(Into::into).and_then(|text| Self::parse(&text));
        let (config, ignored) =
            config.with_context(|| format!("cannot use the configuration file {}", path.display()))?;
        for key in ignored {
            tracing::warn!(key, "this key of Gardener's configuration is ignored");
        }
        Ok(config)
    }

    /// Also returns the keys that mean nothing here. In a file of our own, such a key is a mistake.
    pub fn parse(text: &str) -> Result<(Self, Vec<String>)> {
        // Comments that the parser keeps count against a small budget.
        let options = serde_saphyr::options! { emit_comments: false };
        let mut documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options)?;
        if documents.len() > 1 {
            bail!("it holds {} YAML documents; merge them into one", documents.len());
        }
        // A section whose keys are all commented out is null.
        let rest = json::without_nulls(documents.pop().unwrap_or_default());
        ensure!(rest.is_object() || rest.is_null(), "it must be a mapping with keys such as controllers");
        let mut file = Document { rest, unknown: Vec::new() };

        let kind: Option<String> = file.take("kind")?;
        let is_gardeners = kind.as_deref() == Some(GARDENER_KIND);
        if let Some(kind) = kind {
            ensure!(is_gardeners, "its kind is {kind}; it must be {GARDENER_KIND}, or absent in a file for Espalier");
            file.take::<String>("apiVersion")?;
        }
        let has_event_settings = file.rest.pointer("/controllers/event").is_some_and(Value::is_object);
        let mut concurrency = BTreeMap::new();
        for key in config_keys() {
            let path = format!("controllers.{key}.concurrentSyncs");
            if let Some(count) = file.take::<usize>(&path)? {
                ensure!(count <= MAX_CONCURRENCY, "{path} must be at most {MAX_CONCURRENCY}");
                concurrency.insert(key, count);
            }
        }
        let backup_period: Option<Period> = file.take("controllers.shootState.syncPeriod")?;
        // A ShootState's timestamp counts in seconds.
        ensure!(
            backup_period.is_none_or(|it| it.0.as_secs() >= 1),
            "controllers.shootState.syncPeriod must be at least 1s"
        );
        if is_gardeners && let Some(count) = concurrency.remove("shootState") {
            // There it is another controller, which keeps a finalizer on ShootStates.
            concurrency.insert("shootStateFinalizer", count);
        }

        let config = Self {
            concurrency,
            has_event_settings,
            backup_period,
            policy: file.take("controllers")?.unwrap_or_default(),
            backups: file.take("backups")?.unwrap_or_default(),
            feature_gates: file.take("featureGates")?.unwrap_or_default(),
            limits: file.take("limits")?.unwrap_or_default(),
            shadow_grace_period: file.take("shadow.gracePeriod")?,
            manager_election: file.take("leaderElection")?.unwrap_or_default(),
            is_gardeners,
        };

        let has_limits = |quota: &ProjectQuota| quota.config.get("spec").is_some_and(|spec| spec.get("hard").is_some());
        ensure!(
            config.policy.project.quotas.iter().all(has_limits),
            "each of controllers.project.quotas needs config.spec.hard"
        );

        let Limits { body_bytes, nesting, page_size, .. } = config.limits;
        for (key, value, most) in [
            ("bodyBytes", body_bytes, LARGEST_BODY),
            ("nesting", nesting, DEEPEST_NESTING),
            ("pageSize", page_size, LARGEST_PAGE),
        ] {
            ensure!(value.size() <= most, "limits.{key} must be at most {most}");
        }

        let mut unknown = file.unknown;
        unknown.extend(file.rest.as_object().into_iter().flat_map(|rest| rest.keys().cloned()));
        ensure!(
            is_gardeners || unknown.is_empty(),
            "it has keys that Espalier does not know: {}; docs/reference/configuration.md lists its keys, and \
             Gardener's own file needs kind: {GARDENER_KIND}",
            unknown.join(", ")
        );
        Ok((config, unknown))
    }

    /// Which versions the history of backups keeps.
    pub fn retention(&self) -> Retention {
        self.backups.history.clone()
    }

    /// The settings that this file gives, with the flags' defaults for the rest.
    pub fn settings(&self) -> Settings {
        let default = Settings::default();
        let backups = BackupSettings {
            period: self.backup_period.map_or(default.backups.period, |period| period.0),
            max_bytes: self.backups.max_size_bytes.map_or(default.backups.max_bytes, NonZeroUsize::get),
        };
        Settings {
            backups,
            shadow_grace_period: self.shadow_grace_period.map_or(default.shadow_grace_period, |period| period.0),
            feature_gates: self.feature_gates,
            limits: self.limits.clone(),
            policy: self.policy.clone(),
            is_from_managers_file: self.is_gardeners,
            manager_election: self.manager_election.clone(),
            ..default
        }
    }
}

/// The blocks below `controllers` that can have a `concurrentSyncs`.
fn config_keys() -> impl Iterator<Item = &'static str> {
    ENTRIES.iter().flat_map(|entry| entry.queues).map(|queue| queue.config_key)
}

/// A file that is read by taking its keys out, so that the unknown ones are left.
struct Document {
    rest: Value,
    unknown: Vec<String>,
}

impl Document {
    fn take<T: DeserializeOwned>(&mut self, path: &str) -> Result<Option<T>> {
        let Some(value) = remove(&mut self.rest, path) else { return Ok(None) };
        let mut note = |key: serde_ignored::Path| self.unknown.push(format!("{path}.{key}"));
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut note)).map(Some).map_err(
            |error| {
                let place = format!("{path}.{}", error.path());
                let problem = error.inner().to_string().replace("usize", "whole number").replace("u32", "whole number");
                anyhow!("{}: {problem}", place.trim_end_matches('.'))
            },
        )
    }
}

/// Removes the value at a dotted path, and each block on that path that is empty afterwards.
fn remove(block: &mut Value, path: &str) -> Option<Value> {
    let members = block.as_object_mut()?;
    let Some((name, rest)) = path.split_once('.') else { return members.remove(path) };
    let inner = members.get_mut(name)?;
    let removed = remove(inner, rest);
    if inner.as_object().is_some_and(serde_json::Map::is_empty) {
        members.remove(name);
    }
    removed
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const CLEAN: &str = "controllers:\n  shootState:\n    concurrentSyncs: 0\n    syncPeriod: 1h30m0s\n";

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = Config::parse(CLEAN).unwrap();
        assert_eq!(
            (clean.0.concurrency["shootState"], clean.0.settings().backups.period),
            (0, Duration::from_mins(90))
        );
        for text in [
            CLEAN.replace('\n', "\r\n"),
            format!("\u{feff}{CLEAN}"),
            format!("# ours\n---\n{CLEAN}# end\n---\n"),
            CLEAN.replace("  shootState", &format!("{}  shootState", "  # why\n".repeat(100))),
            format!("{CLEAN}  mcm:\n    # concurrentSyncs: 3\n"),
        ] {
            assert_eq!(Config::parse(&text).unwrap(), clean, "{text:?}");
        }
        assert_eq!(Config::parse("# nothing yet\n").unwrap(), (Config::default(), Vec::new()));
    }

    #[test]
    fn gardeners_file_gives_what_applies_and_names_the_rest() {
        let text = format!(
            "kind: {GARDENER_KIND}\nlogLevel: info\nleaderElection: {{leaderElect: true, resourceName: own}}\n\
             controllers:\n  unknown: {{concurrentSyncs: 1}}\n  shootState: {{concurrentSyncs: 0}}\n  \
             project: {{concurrentSyncs: 2, minimumLifetimeDays: 3, future: 1}}"
        );
        let (config, ignored) = Config::parse(&text).unwrap();
        assert_eq!(config.concurrency, [("project", 2), ("shootStateFinalizer", 0)].into());
        assert_eq!(
            (config.policy.project.minimum_lifetime_days, config.manager_election.resource_name.as_str()),
            (3, "own")
        );
        assert_eq!(
            ignored.join(" "),
            "controllers.project.future controllers.unknown leaderElection.leaderElect logLevel"
        );
    }

    #[test]
    fn any_block_for_events_turns_their_controller_on() {
        for (block, is_on) in
            [("{}", true), ("{concurrentSyncs: 2}", true), ("{ttlNonShootEvents: 2h}", true), ("", false)]
        {
            assert_eq!(
                Config::parse(&format!("{CLEAN}  event: {block}")).unwrap().0.has_event_settings,
                is_on,
                "{block}"
            );
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            (CLEAN.replace("shootState", "shootstate"), "shootstate"),
            (CLEAN.replace("1h30m0s", "-1h"), "syncPeriod"),
            (CLEAN.replace("1h30m0s", "90"), "syncPeriod"),
            (CLEAN.replace(": 0", ": -1"), "concurrentSyncs"),
            (format!("{CLEAN}  seed: {{monitorPeriod: 0s}}"), "controllers.seed.monitorPeriod"),
            (format!("{CLEAN}  seed: {{monitorperiod: 1s}}"), "controllers.seed.monitorperiod"),
            (format!("{CLEAN}  project: {{staleGracePeriodDays: -1}}"), "controllers.project.staleGracePeriodDays"),
            (format!("{CLEAN}  shootQuota: {{syncPeriod: 1d}}"), "such as 24h"),
            (format!("{CLEAN}  project: {{quotas: [{{config: {{kind: Pod}}}}]}}"), "config.spec.hard"),
            (format!("{CLEAN}limits: {{streams: 0}}"), "limits.streams"),
            (format!("{CLEAN}limits: {{nesting: 99}}"), "at most 31"),
            (format!("{CLEAN}logLevel: info"), "logLevel"),
            (format!("{CLEAN}kind: GardenletConfiguration"), "GardenletConfiguration"),
            ("- controllers".into(), "mapping"),
            (format!("{CLEAN}---\n{CLEAN}"), "2 YAML documents"),
        ] {
            let error = format!("{:#}", Config::parse(&text).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
