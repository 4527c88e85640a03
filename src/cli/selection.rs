//! The flags that choose controllers, and the check that each has what it needs.

use anyhow::{Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser};

use super::config::Config;
use crate::controllers::{
    Selection,
    registry::{self, ENTRIES, Entry, GROUP, Requirement},
};

/// `--controllers` and `--shadow`.
#[derive(Debug, clap::Args)]
pub struct ControllerFlags {
    /// The controllers to run. None runs unless it is named. `garden` stands for the garden controllers, except
    /// project-stale and shoot-quota, which delete Projects and Shoots
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = names())]
    controllers: Vec<String>,
    /// Controllers that decide but write nothing, and report what they would write. They need no hand-over
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = names(), hide_possible_values = true)]
    shadow: Vec<String>,
}

fn names() -> PossibleValuesParser {
    let group = PossibleValue::new(GROUP).help("All of the garden's controllers but the two that delete");
    let entries = ENTRIES.iter().map(|entry| PossibleValue::new(entry.name()).help(entry.feature.help));
    PossibleValuesParser::new([group].into_iter().chain(entries))
}

impl ControllerFlags {
    /// The controllers to run. `is_met` says what the other flags provide.
    pub fn select(&self, config: &Config, is_met: &dyn Fn(Requirement) -> bool) -> Result<Selection> {
        let mut acting = entries(&self.controllers, is_met);
        acting.extend(companions(&acting, is_met));
        let shadows = entries(&self.shadow, is_met);
        if let Some(entry) = acting.iter().find(|entry| contains(&shadows, entry)) {
            bail!("controller {} is in both --controllers and --shadow; choose one", entry.name());
        }
        for (requirement, problem) in [
            (Requirement::Seeds, "works on seeds; name one with --seed"),
            (Requirement::WorkerType, "needs --worker-type, the spec.type of the Workers it answers for"),
            (Requirement::History, "needs a place for history; name one with --backup-url"),
            (Requirement::EventSettings, "needs the block controllers.event in the file that --config names"),
        ] {
            if !is_met(requirement)
                && let Some(entry) = acting.iter().chain(&shadows).find(|entry| entry.needs(requirement))
            {
                bail!("controller {} {problem}", entry.name());
            }
        }
        Ok(Selection { acting, shadows, concurrency: config.concurrency.clone() })
    }
}

/// The controllers that these names stand for. The group leaves out a member that is not configured.
fn entries(names: &[String], is_met: &dyn Fn(Requirement) -> bool) -> Vec<&'static Entry> {
    let mut entries = registry::select(names);
    entries.retain(|entry| entry.requires.is_none_or(is_met) || names.iter().any(|name| name == entry.name()));
    entries
}

/// The controllers that run unasked beside those that were named.
fn companions(named: &[&Entry], is_met: &dyn Fn(Requirement) -> bool) -> Vec<&'static Entry> {
    let is_companion = |entry: &&Entry| {
        let has_company = entry.accompanies.is_some_and(|job| named.iter().any(|other| other.job == Some(job)));
        has_company && entry.requires.is_none_or(is_met) && !contains(named, entry)
    };
    ENTRIES.iter().filter(is_companion).collect()
}

fn contains(entries: &[&Entry], entry: &Entry) -> bool {
    entries.iter().any(|other| other.name() == entry.name())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn acting(controllers: &str, shadow: &str, lacking: Option<Requirement>) -> Result<String> {
        let split = |names: &str| names.split_terminator(',').map(str::to_owned).collect();
        let flags = ControllerFlags { controllers: split(controllers), shadow: split(shadow) };
        let selection = flags.select(&Config::default(), &|requirement| Some(requirement) != lacking)?;
        Ok(selection.acting.into_iter().map(Entry::name).collect::<Vec<_>>().join(","))
    }

    #[test]
    fn a_history_is_kept_beside_the_backups_where_there_is_one() {
        assert_eq!(acting("shoot-state", "", None).unwrap(), "shoot-state,shoot-archive");
        assert_eq!(acting("shoot-archive,shoot-state", "", None).unwrap(), "shoot-state,shoot-archive");
        assert_eq!(acting("shoot-state", "", Some(Requirement::History)).unwrap(), "shoot-state");
        assert_eq!(acting("mcm", "shoot-state,shoot", None).unwrap(), "mcm");
    }

    #[test]
    fn the_group_deletes_events_only_if_that_is_configured() {
        assert!(acting("garden", "", None).unwrap().contains(",event,"));
        assert!(!acting("garden", "", Some(Requirement::EventSettings)).unwrap().contains(",event,"));
    }

    #[test]
    fn what_a_controller_lacks_is_named() {
        for (controllers, shadow, lacking, message) in [
            ("garden", "quota", None, "quota is in both"),
            ("", "shoot", Some(Requirement::Seeds), "shoot works on seeds"),
            ("worker-state", "", Some(Requirement::WorkerType), "worker-state needs --worker-type"),
            ("", "shoot-archive", Some(Requirement::History), "shoot-archive needs a place"),
            ("garden,event", "", Some(Requirement::EventSettings), "event needs the block controllers.event"),
        ] {
            assert!(acting(controllers, shadow, lacking).unwrap_err().to_string().contains(message), "{message}");
        }
    }
}
