//! Prometheus metrics. No label names an object, because `/metrics` needs no token.

use std::{fmt, time::Duration};

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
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
}

impl Default for Metrics {
    fn default() -> Self {
        let (requests, reconciles) = (Family::default(), Family::default());
        let request_seconds: Family<_, _> =
            Family::new_with_constructor((|| Histogram::new(exponential_buckets(0.000_25, 4.0, 9))) as fn() -> _);
        let mut registry = Registry::with_prefix("espalier");
        registry.register("requests", "API calls by operation and gRPC code", requests.clone());
        registry.register("request_duration_seconds", "Time to answer an API call", request_seconds.clone());
        registry.register("reconciles", "Reconciles by controller and result", reconciles.clone());
        Self { registry, requests, request_seconds, reconciles }
    }
}

impl Metrics {
    pub fn count_request(&self, operation: &str, code: String, duration: Duration) {
        self.requests.get_or_create(&[("operation", operation.into()), ("code", code)]).inc();
        self.request_seconds.get_or_create(&[("operation", operation.into())]).observe(duration.as_secs_f64());
    }

    pub fn count_reconcile(&self, controller: &str, result: &str) {
        self.reconciles.get_or_create(&[("controller", controller.into()), ("result", result.into())]).inc();
    }
}

/// The OpenMetrics text format.
impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        encode(f, &self.registry)
    }
}
