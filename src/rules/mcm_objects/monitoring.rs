//! What has the Shoot's Prometheus scrape MCM, and alert when it is down.

use serde_json::json;

use super::{Manifest, NAME, PORTS, selector};
use crate::resources::Kind;

const MONITORING: &str = "monitoring.coreos.com/v1";
const RULE: Kind = Kind::namespaced(MONITORING, "PrometheusRule", "prometheusrules");
const MONITOR: Kind = Kind::namespaced(MONITORING, "ServiceMonitor", "servicemonitors");

pub fn manifests() -> [Manifest; 2] {
    let alert = json!({
        "alert": "MachineControllerManagerDown",
        "expr": format!(r#"absent(up{{job="{NAME}"}} == 1)"#),
        "for": "15m",
        "labels": {"service": NAME, "severity": "critical", "type": "seed", "visibility": "operator"},
        "annotations": {
            "summary": "machine-controller-manager is not running.",
            "description": "Until it runs again, the Shoot's machines are neither created, replaced nor deleted.",
        },
    });
    let endpoints = PORTS.map(|(port, _)| {
        json!({
            "port": port,
            "relabelings": [{"action": "labelmap", "regex": "__meta_kubernetes_service_label_(.+)"}],
            "metricRelabelings": [{"action": "keep", "sourceLabels": ["__name__"], "regex": "^(mcm_.+|process_(max|open)_fds)$"}],
        })
    });
    [
        (RULE, json!({"groups": [{"name": format!("{NAME}.rules"), "rules": [alert]}]})),
        (MONITOR, json!({"selector": {"matchLabels": selector()}, "endpoints": endpoints})),
    ]
    .map(|(kind, spec)| {
        Manifest::new(
            kind,
            format!("shoot-{NAME}"),
            json!({"metadata": {"labels": {"prometheus": "shoot"}}, "spec": spec}),
        )
    })
}
