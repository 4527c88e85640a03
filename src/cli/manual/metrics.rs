//! The metrics, as a scrape describes them, and the chart's alerts.

use std::{collections::BTreeSet, time::Duration};

use regex::Regex;
use serde_json::Value;

use crate::{
    metrics::Metrics,
    rules::fleet_metrics,
    testing::{
        items,
        manual::{assert_current, quoted, table},
        text,
    },
};

const FLEET_ALERTS: &str = include_str!("../../../deploy/espalier/fleet-alerts.yaml");

/// A scrape in which every metric has a sample, since only samples show the labels.
fn full_scrape() -> String {
    let metrics = Metrics::default();
    metrics.count_request("GetShoot", "Ok".into(), Duration::ZERO);
    metrics.count_reconcile("mcm", "success", false, Duration::ZERO);
    metrics.count_warning("mcm", "ReconcileFailed");
    metrics.set_backups([("fresh", 1)].into_iter());
    metrics.set_shadow_writes("mcm", 1);
    metrics.set_lacks_rights("mcm", false);
    metrics.set_caches("garden", 1, 0, 0);
    metrics.set_leases([("held", 1), ("elsewhere", 0), ("vacant", 0)], 1);
    metrics.move_controller_gauges("mcm", [0; 3], [1; 3]);
    metrics.to_string()
}

#[test]
fn the_manual_lists_every_metric() {
    let scrape = full_scrape();
    let description = Regex::new(r"# HELP (\S+) (.*)\n# TYPE \S+ (\S+)\n(.*)").unwrap();
    let label = Regex::new(r"(\w+)=").unwrap();
    let rows: Vec<_> = description
        .captures_iter(&scrape)
        .map(|found| {
            let (_, [name, help, kind, first_sample]) = found.extract();
            let name = if kind == "counter" { format!("{name}_total") } else { name.to_owned() };
            let labels: BTreeSet<_> =
                label.captures_iter(first_sample).map(|found| found.extract::<1>().1[0]).collect();
            [quoted([name]), kind.to_owned(), quoted(labels.into_iter().filter(|it| *it != "le")), help.to_owned()]
        })
        .collect();
    let registered = format!("{:?}", Metrics::default()).matches("Descriptor {").count();
    assert_eq!(rows.len(), registered, "give the new metric a sample in `full_scrape`");
    assert_current("metrics.md", "src/metrics.rs", &table(["Metric", "Type", "Labels", "Meaning"], rows));
}

#[test]
fn the_manual_lists_every_fleet_metric() {
    let rows =
        fleet_metrics::families().into_iter().map(|it| [quoted([it.name]), quoted(it.labels), it.help.to_owned()]);
    assert_current("fleet-metrics.md", "src/rules/fleet_metrics", &table(["Metric", "Labels", "Meaning"], rows));
}

/// The dashboard and the alerts would show nothing, and say nothing of it, if a metric that they read were renamed.
#[test]
fn the_dashboard_and_the_fleets_alerts_read_only_metrics_that_exist() {
    let known: BTreeSet<&str> = fleet_metrics::families().into_iter().map(|it| it.name).collect();
    let metric = Regex::new(r"\b(garden|espalier)_\w+").unwrap();
    for text in [include_str!("../../../deploy/espalier/dashboard.json"), FLEET_ALERTS] {
        let names: Vec<&str> = metric.find_iter(text).map(|it| it.as_str()).collect();
        assert!(!names.is_empty() && names.iter().all(|name| known.contains(name)), "{names:?}");
    }
}

#[test]
fn the_manual_lists_every_alert() {
    assert_current(
        "metrics.md",
        "deploy/espalier/alerts.yaml",
        &alerts(include_str!("../../../deploy/espalier/alerts.yaml")),
    );
    assert_current("fleet-metrics.md", "deploy/espalier/fleet-alerts.yaml", &alerts(FLEET_ALERTS));
}

fn alerts(yaml: &str) -> String {
    let file: Value = serde_saphyr::from_str(yaml).unwrap();
    let placeholder = Regex::new(r"\{\{ \$labels\.(\w+) \}\}").unwrap();
    let rows = items(&file, "/groups/0/rules").iter().map(|rule| {
        let summary = text(rule, "/annotations/summary").replace("{{ $labels.controller }}", "NAME");
        let summary = placeholder.replace_all(&summary, |found: &regex::Captures| found[1].to_uppercase()).into_owned();
        let delay = Some(text(rule, "/for")).filter(|delay| !delay.is_empty()).unwrap_or("At once");
        [quoted([text(rule, "/alert")]), text(rule, "/labels/severity").to_owned(), delay.to_owned(), summary]
    });
    table(["Alert", "Severity", "Fires after", "Summary"], rows)
}
