//! Health, readiness and metrics, which need no token.

use std::{sync::Arc, time::Duration};

use axum::{Router, routing::get};
use futures::future::join_all;
use http::{StatusCode, header::CONTENT_TYPE};
use tokio::sync::watch;
use tonic_health::ServingStatus;

use super::grpc;
use crate::{metrics::Metrics, operations::Context, tasks::Tasks};

/// A seed gets this long to load before the server is ready without it.
const SEED_GRACE: Duration = Duration::from_secs(5);

/// The server is ready once the garden's caches have synced. A seed that is down does not keep it
/// from that, since the other seeds can still be served.
pub async fn wait_until_ready(context: &Context) {
    let landscape = &context.landscape;
    let seeds = tokio::time::timeout(SEED_GRACE, join_all(landscape.seeds.values().map(|seed| seed.caches_tried())));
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
    metrics.to_string()
}
