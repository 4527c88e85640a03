//! What has the Shoot's Prometheus scrape MCM, and alert when it is down.

use super::names::{NAME, PORTS, Port, labelled, selector};
use crate::{
    resources::full::{
        ObjectMeta,
        monitoring::{
            AlertingRule, PrometheusRule, PrometheusRuleSpec, Relabeling, RuleGroup, ScrapeEndpoint, ServiceMonitor,
            ServiceMonitorSpec,
        },
    },
    rules::apply::string_map,
};

/// The alert that fires when MCM has not run for a quarter of an hour.
pub(super) fn alerts() -> PrometheusRule {
    let labels = [("service", NAME), ("severity", "critical"), ("type", "seed"), ("visibility", "operator")];
    let annotations = [
        ("summary", "machine-controller-manager is not running."),
        ("description", "Until it runs again, the Shoot's machines are neither created, replaced nor deleted."),
    ];
    let alert = AlertingRule {
        alert: "MachineControllerManagerDown".into(),
        expr: format!(r#"absent(up{{job="{NAME}"}} == 1)"#),
        r#for: Some("15m".into()),
        labels: Some(string_map(&labels)),
        annotations: Some(string_map(&annotations)),
    };
    let group = RuleGroup { name: format!("{NAME}.rules"), rules: vec![alert] };
    PrometheusRule { metadata: metadata(), spec: PrometheusRuleSpec { groups: vec![group] } }
}

/// Has both of the Pod's containers scraped.
pub(super) fn service_monitor() -> ServiceMonitor {
    let spec = ServiceMonitorSpec { selector: selector(), endpoints: PORTS.map(endpoint).into() };
    ServiceMonitor { metadata: metadata(), spec }
}

fn endpoint(port: Port) -> ScrapeEndpoint {
    let copy_service_labels = Relabeling {
        action: "labelmap".into(),
        source_labels: None,
        regex: Some("__meta_kubernetes_service_label_(.+)".into()),
    };
    let keep_own_metrics = Relabeling {
        action: "keep".into(),
        source_labels: Some(vec!["__name__".into()]),
        regex: Some("^(mcm_.+|process_(max|open)_fds)$".into()),
    };
    ScrapeEndpoint {
        port: port.name.into(),
        relabelings: Some(vec![copy_service_labels]),
        metric_relabelings: Some(vec![keep_own_metrics]),
    }
}

fn metadata() -> ObjectMeta {
    labelled(&format!("shoot-{NAME}"), string_map(&[("prometheus", "shoot")]))
}
