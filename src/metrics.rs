//! Prometheus metrics. No label names an object, because `/metrics` needs no token.

use std::{fmt, time::Duration};

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Debug)]
pub struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    request_seconds: Family<Labels<1>, Histogram>,
    reconciles: Family<Labels<2>, Counter>,
    reconcile_seconds: Family<Labels<1>, Histogram>,
    retries: Family<Labels<1>, Counter>,
    shadow_writes: Family<Labels<1>, Gauge>,
    /// Workers, active workers and queue depth.
    controller_gauges: [Family<Labels<1>, Gauge>; 3],
}

impl Default for Metrics {
    fn default() -> Self {
        let (requests, reconciles, retries) = (Family::default(), Family::default(), Family::default());
        let seconds = || -> Family<_, _> {
            Family::new_with_constructor((|| Histogram::new(exponential_buckets(0.000_25, 4.0, 9))) as fn() -> _)
        };
        let (request_seconds, reconcile_seconds) = (seconds(), seconds());
        let mut registry = Registry::with_prefix("espalier");
        registry.register("requests", "API calls by operation and gRPC code", requests.clone());
        registry.register("request_duration_seconds", "Time to answer an API call", request_seconds.clone());
        registry.register("reconciles", "Reconciles by controller and result", reconciles.clone());
        registry.register("reconcile_duration_seconds", "Time of one reconcile", reconcile_seconds.clone());
        registry.register("reconcile_retries", "Reconciles that follow a failure or a refusal", retries.clone());
        let controller_gauges = [
            ("controller_workers", "Reconciles that may run at once"),
            ("controller_active_workers", "Reconciles that are running"),
            ("controller_queue_depth", "Objects that wait for a worker"),
        ]
        .map(|(name, help)| {
            let gauge = Family::default();
            registry.register(name, help, gauge.clone());
            gauge
        });
        let shadow_writes = Family::default();
        registry.register(
            "shadow_writes",
            "Writes of shadow controllers that outlasted the grace period",
            shadow_writes.clone(),
        );
        Self {
            registry,
            requests,
            request_seconds,
            reconciles,
            reconcile_seconds,
            retries,
            shadow_writes,
            controller_gauges,
        }
    }
}

impl Metrics {
    pub fn count_request(&self, operation: &str, code: String, duration: Duration) {
        self.requests.get_or_create(&[("operation", operation.into()), ("code", code)]).inc();
        self.request_seconds.get_or_create(&[("operation", operation.into())]).observe(duration.as_secs_f64());
    }

    pub fn count_reconcile(&self, controller: &str, result: &str, is_retry: bool, duration: Duration) {
        self.reconciles.get_or_create(&[("controller", controller.into()), ("result", result.into())]).inc();
        let labels = [("controller", controller.into())];
        self.reconcile_seconds.get_or_create(&labels).observe(duration.as_secs_f64());
        self.retries.get_or_create(&labels).inc_by(is_retry.into());
    }

    pub fn set_shadow_writes(&self, controller: &str, count: usize) {
        self.shadow_writes
            .get_or_create(&[("controller", controller.into())])
            .set(count.try_into().unwrap_or(i64::MAX));
    }

    /// A controller can have several queues, so each adds its own change.
    pub fn move_controller_gauges(&self, controller: &str, from: [usize; 3], to: [usize; 3]) {
        for ((gauge, from), to) in self.controller_gauges.iter().zip(from).zip(to) {
            let change = to.checked_signed_diff(from).and_then(|change| i64::try_from(change).ok());
            gauge.get_or_create(&[("controller", controller.into())]).inc_by(change.unwrap_or_default());
        }
    }
}

/// The OpenMetrics text format.
impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        encode(f, &self.registry)
    }
}
