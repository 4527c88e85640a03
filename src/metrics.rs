//! Prometheus metrics. No label names an object, because `/metrics` needs no token.

use std::{fmt, sync::atomic::Ordering, time::Duration};

use jiff::Timestamp;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

type Labels<const N: usize> = [(&'static str, String); N];

/// All metrics of one process. `Display` gives the text of a scrape.
#[derive(Debug)]
pub struct Metrics {
    pub started: Timestamp,
    requests: Family<Labels<2>, Counter>,
    request_seconds: Family<Labels<1>, Histogram>,
    pub in_flight: Gauge,
    pub streams: Gauge,
    reconciles: Family<Labels<2>, Counter>,
    reconcile_seconds: Family<Labels<1>, Histogram>,
    retries: Family<Labels<1>, Counter>,
    warnings: Family<Labels<2>, Counter>,
    backups: Family<Labels<1>, Gauge>,
    /// Workers, active workers and queue depth.
    controller_gauges: [Family<Labels<1>, Gauge>; 3],
    lacks_rights: Family<Labels<1>, Gauge>,
    shadow_writes: Family<Labels<1>, Gauge>,
    caches: Family<Labels<2>, Gauge>,
    staleness: Family<Labels<1>, Gauge>,
    leases: Family<Labels<1>, Gauge>,
    lease_transitions: Counter,
    registry: Registry,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        fn seconds(registry: &mut Registry, name: &str, help: &str) -> Family<Labels<1>, Histogram> {
            let metric =
                Family::new_with_constructor((|| Histogram::new(exponential_buckets(0.000_25, 4.0, 9))) as fn() -> _);
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("espalier");
        let all = &mut registry;
        Self {
            started: Timestamp::now(),
            requests: add(all, "requests", "API calls that have ended, by their RPC and gRPC code"),
            request_seconds: seconds(all, "request_duration_seconds", "The time to answer an API call"),
            in_flight: add(all, "requests_in_flight", "API calls that are under way, not counting watches"),
            streams: add(all, "streams", "Watches that are open"),
            reconciles: add(all, "reconciles", "Reconciles that have ended. The result is success, refused or error"),
            reconcile_seconds: seconds(all, "reconcile_duration_seconds", "The time that one reconcile takes"),
            retries: add(all, "reconcile_retries", "Reconciles that follow a failure or a refusal"),
            warnings: add(all, "reconcile_warnings", "Reconciles that end in a warning, by the reason of its Event"),
            backups: add(all, "backups", "Shoots by the freshness of their ShootState, and orphaned ShootStates"),
            controller_gauges: [
                add(all, "controller_workers", "Reconciles that may run at once"),
                add(all, "controller_active_workers", "Reconciles that are running"),
                add(all, "controller_queue_depth", "Objects that wait for a worker"),
            ],
            lacks_rights: add(all, "controller_lacks_rights", "1 while a controller waits for rights, and otherwise 0"),
            shadow_writes: add(all, "shadow_writes", "Writes of shadow controllers that outlasted the grace period"),
            caches: add(all, "caches", "Watch caches. The cluster is garden or seed, and the state is fresh or stale"),
            staleness: add(all, "cache_staleness_seconds", "For how long the stalest cache has heard nothing"),
            leases: add(all, "leases", "Leases that this replica competes for. The state is held, elsewhere or vacant"),
            lease_transitions: add(all, "lease_transitions", "Times that this replica began or ceased to lead"),
            registry,
        }
    }
}

impl Metrics {
    /// Counts an API call that has ended with this gRPC code.
    pub fn count_request(&self, operation: &str, code: String, duration: Duration) {
        self.requests.get_or_create(&[("operation", operation.into()), ("code", code)]).inc();
        self.request_seconds.get_or_create(&[("operation", operation.into())]).observe(duration.as_secs_f64());
    }

    /// Counts a reconcile that has ended.
    pub fn count_reconcile(&self, controller: &str, result: &str, is_retry: bool, duration: Duration) {
        self.reconciles.get_or_create(&[("controller", controller.into()), ("result", result.into())]).inc();
        let labels = [("controller", controller.into())];
        self.reconcile_seconds.get_or_create(&labels).observe(duration.as_secs_f64());
        self.retries.get_or_create(&labels).inc_by(is_retry.into());
    }

    /// Counts a reconcile that has ended in a warning.
    pub fn count_warning(&self, controller: &str, reason: &str) {
        self.warnings.get_or_create(&[("controller", controller.into()), ("reason", reason.into())]).inc();
    }

    /// Replaces the counts of backups by freshness, since one that is no longer known must not stay.
    pub fn set_backups<'a>(&self, counts: impl Iterator<Item = (&'a str, usize)>) {
        self.backups.clear();
        for (freshness, count) in counts {
            set(&self.backups, &[("freshness", freshness.into())], count);
        }
    }

    /// Sets whether a controller of the garden waits for rights.
    pub fn set_lacks_rights(&self, controller: &str, lacks_rights: bool) {
        set(&self.lacks_rights, &[("controller", controller.into())], usize::from(lacks_rights));
    }

    /// Sets how many of a shadow's writes have outlasted the grace period.
    pub fn set_shadow_writes(&self, controller: &str, count: usize) {
        set(&self.shadow_writes, &[("controller", controller.into())], count);
    }

    /// Sets how the caches of the garden, or of all seeds, are doing.
    pub fn set_caches(&self, cluster: &str, fresh: usize, stale: usize, longest_seconds: i64) {
        for (state, count) in [("fresh", fresh), ("stale", stale)] {
            set(&self.caches, &[("cluster", cluster.into()), ("state", state.into())], count);
        }
        set(&self.staleness, &[("cluster", cluster.into())], longest_seconds);
    }

    /// Sets the counts of Leases by who holds them, and how often that has changed for this replica.
    pub fn set_leases(&self, counts: [(&str, usize); 3], transitions: u64) {
        for (state, count) in counts {
            set(&self.leases, &[("state", state.into())], count);
        }
        self.lease_transitions.inner().store(transitions, Ordering::Relaxed);
    }

    /// Adds the change in one queue's workers, active workers and depth to its controller's gauges.
    pub fn move_controller_gauges(&self, controller: &str, from: [usize; 3], to: [usize; 3]) {
        // The first report creates the series. Later ones come with every reconcile, and mostly change one gauge.
        let is_first = from == [0; 3];
        for ((gauge, from), to) in self.controller_gauges.iter().zip(from).zip(to) {
            if from == to && !is_first {
                continue;
            }
            let change = to.checked_signed_diff(from).and_then(|change| i64::try_from(change).ok());
            gauge.get_or_create(&[("controller", controller.into())]).inc_by(change.unwrap_or_default());
        }
    }
}

fn set<const N: usize>(gauges: &Family<Labels<N>, Gauge>, labels: &Labels<N>, value: impl TryInto<i64>) {
    gauges.get_or_create(labels).set(value.try_into().unwrap_or(i64::MAX));
}

/// The OpenMetrics text format.
impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        encode(f, &self.registry)
    }
}
