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
    landscape::term::Standing,
    metrics::Metrics,
    operations::{Context, backup::readiness},
    rules::backup::readiness::Freshness,
    tasks::Tasks,
};

/// A seed gets this long to load before the server is ready without it.
const SEED_GRACE: Duration = Duration::from_secs(5);

/// The server is ready once the garden's caches have synced. A seed that is down does not keep it
/// from that, since the other seeds can still be served.
pub async fn wait_until_ready(context: &Context) {
    let landscape = &context.landscape;
    let seeds = landscape.seeds();
    let seeds = tokio::time::timeout(SEED_GRACE, join_all(seeds.values().map(|seed| seed.caches_tried())));
    drop(tokio::join!(landscape.garden.caches_synced(), seeds));
}

pub fn router(context: &Arc<Context>, metrics: &Arc<Metrics>, tasks: &Tasks) -> Router {
    let (reporter, health) = tonic_health::server::health_reporter();
    let (set_ready, ready) = watch::channel(false);
    let (measured, context, metrics) = (Arc::clone(context), Arc::clone(context), Arc::clone(metrics));
    tasks.spawn("the readiness check".into(), async move {
        reporter.set_service_status("", ServingStatus::NotServing).await;
        wait_until_ready(&context).await;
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
    let open_metrics = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readyz))
        .route("/metrics", get(async move || (open_metrics, scrape(&measured, &metrics))))
        .merge(grpc::open(health))
}

/// Some gauges are counted only when they are asked for.
fn scrape(context: &Context, metrics: &Metrics) -> String {
    let withheld = context.shadow.entries();
    for row in context.board.list().iter().filter(|row| row.is_shadow) {
        let lasting = withheld.iter().filter(|(origin, entry)| origin.controller == row.controller && entry.has_lasted);
        metrics.set_shadow_writes(row.controller, lasting.count());
    }
    metrics.set_backups(
        Freshness::ALL.map(Freshness::name).into_iter().zip(readiness::counts(context).into_iter().flatten()),
    );
    let landscape = &context.landscape;
    let seeds = landscape.distinct_seeds().into_iter().filter(|(_, seed)| !Arc::ptr_eq(seed, &landscape.garden));
    for (cluster, caches) in
        [("garden", landscape.garden.staleness()), ("seed", seeds.flat_map(|(_, seed)| seed.staleness()).collect())]
    {
        let stale: Vec<Timestamp> =
            caches.iter().flatten().map(|stale| stale.since.unwrap_or(metrics.started)).collect();
        let longest = stale.iter().min().map_or(0, |since| Timestamp::now().duration_since(*since).as_secs());
        metrics.set_caches(cluster, caches.len() - stale.len(), stale.len(), longest);
    }
    if let Some(election) = &context.election {
        let states: Vec<&str> = (election.standings().iter())
            .map(|standing| match standing {
                Standing::Leading { .. } => "held",
                Standing::Elsewhere(_) => "elsewhere",
                Standing::Vacant(_) => "vacant",
            })
            .collect();
        let counts =
            ["held", "elsewhere", "vacant"].map(|state| (state, states.iter().filter(|it| **it == state).count()));
        metrics.set_leases(counts, election.transitions.load(Ordering::Relaxed));
    }
    metrics.to_string()
}
