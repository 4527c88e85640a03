//! Health, readiness and metrics, which need no token.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use axum::{Router, routing::get};
use futures::future::join_all;
use http::{StatusCode, header::CONTENT_TYPE};
use jiff::Timestamp;
use tokio::sync::watch;
use tonic_health::ServingStatus;

use super::grpc;
use crate::{
    landscape::{Stale, leadership::Leadership},
    metrics::Metrics,
    operations::{Context, backup::readiness},
    rules::backup::readiness::Freshness,
    tasks::Tasks,
};

/// A seed gets this long to load before the server is ready without it.
const SEED_GRACE: Duration = Duration::from_secs(5);

/// Returns when the server is ready, which is once the garden's caches have synced.
///
/// A seed that is down does not keep it from that, since the other seeds can still be served.
pub async fn wait_until_ready(context: &Context) {
    let landscape = &context.landscape;
    let seeds = landscape.seeds();
    let seeds = tokio::time::timeout(SEED_GRACE, join_all(seeds.values().map(|seed| seed.caches_tried())));
    drop(tokio::join!(landscape.garden.caches_synced(), seeds));
}

/// Routes `/healthz`, `/readyz`, `/metrics` and gRPC's health service.
pub fn router(context: &Arc<Context>, metrics: &Arc<Metrics>, tasks: &Tasks) -> Router {
    let (reporter, health) = tonic_health::server::health_reporter();
    let (set_ready, ready) = watch::channel(false);
    let awaited = Arc::clone(context);
    tasks.spawn("the readiness check".into(), async move {
        reporter.set_service_status("", ServingStatus::NotServing).await;
        wait_until_ready(&awaited).await;
        reporter.set_service_status("", ServingStatus::Serving).await;
        set_ready.send_replace(true);
        tracing::info!("ready");
        std::future::pending::<()>().await;
    });
    let readyz = async move || {
        if *ready.borrow() {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "the garden's caches have not synced; the log says why\n")
        }
    };
    let context = Arc::clone(context);
    let metrics = Arc::clone(metrics);
    let open_metrics = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readyz))
        .route("/metrics", get(async move || (open_metrics, scrape(&context, &metrics))))
        .merge(grpc::without_token(health))
}

/// Renders the metrics. Some gauges are counted only now that they are asked for.
fn scrape(context: &Context, metrics: &Metrics) -> String {
    count_shadow_writes(context, metrics);
    let backups = readiness::counts(context).into_iter().flatten();
    metrics.set_backups(Freshness::ALL.map(Freshness::name).into_iter().zip(backups));

    let garden = &context.landscape.garden;
    count_caches("garden", &garden.staleness(), metrics);
    let other_seeds = context.landscape.distinct_seeds().into_iter().filter(|(_, seed)| !Arc::ptr_eq(seed, garden));
    let seed_caches: Vec<_> = other_seeds.flat_map(|(_, seed)| seed.staleness()).collect();
    count_caches("seed", &seed_caches, metrics);

    count_leases(context, metrics);
    metrics.to_string()
}

fn count_shadow_writes(context: &Context, metrics: &Metrics) {
    let withheld = context.shadow.entries();
    for row in context.controllers.list().iter().filter(|row| row.is_shadow) {
        let lasting = withheld.iter().filter(|(key, write)| key.controller == row.controller && write.has_lasted);
        metrics.set_shadow_writes(row.controller, lasting.count());
    }
}

/// Each cache is `None` if it is current. One that has never synced counts as stale since the server started.
fn count_caches(cluster: &'static str, caches: &[Option<Stale>], metrics: &Metrics) {
    let stale: Vec<Timestamp> = caches.iter().flatten().map(|stale| stale.since.unwrap_or(metrics.started)).collect();
    let longest = stale.iter().min().map_or(0, |since| Timestamp::now().duration_since(*since).as_secs());
    metrics.set_caches(cluster, caches.len() - stale.len(), stale.len(), longest);
}

fn count_leases(context: &Context, metrics: &Metrics) {
    let Some(election) = &context.election else { return };
    let mut held = 0;
    let mut elsewhere = 0;
    let mut vacant = 0;
    for leadership in election.leaderships() {
        match leadership {
            Leadership::Leading { .. } => held += 1,
            Leadership::Elsewhere(_) => elsewhere += 1,
            Leadership::Vacant(_) => vacant += 1,
        }
    }
    let counts = [("held", held), ("elsewhere", elsewhere), ("vacant", vacant)];
    metrics.set_leases(counts, election.transitions.load(Ordering::Relaxed));
}
