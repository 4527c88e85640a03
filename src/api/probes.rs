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
use tonic_health::{ServingStatus, server::HealthReporter};

use super::grpc;
use crate::{
    landscape::{Stale, leadership::Leadership, reviews},
    metrics::Metrics,
    operations::{Context, backup::readiness, controller_status::ControllerState},
    rules::backup::readiness::Freshness,
    tasks::Tasks,
};

/// A seed gets this long to load before the server is ready without it.
const SEED_GRACE: Duration = Duration::from_secs(5);

/// How often a garden that has refused Espalier is asked again.
const REFUSAL_RETRY: Duration = Duration::from_secs(2);

/// Whether calls can be answered. A garden that is down changes nothing, since another replica would do no better.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Readiness {
    Syncing,
    Ready,
    Refused,
}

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
    let (state, readiness) = watch::channel(Readiness::Syncing);
    tasks.spawn("the readiness check".into(), follow_readiness(Arc::clone(context), state, reporter));
    let readyz = async move || match *readiness.borrow() {
        Readiness::Ready => (StatusCode::OK, "ok\n"),
        Readiness::Syncing => {
            (StatusCode::SERVICE_UNAVAILABLE, "the garden's caches have not synced; the log says why\n")
        }
        Readiness::Refused => {
            (StatusCode::SERVICE_UNAVAILABLE, "the garden refuses Espalier's credentials or rights; the log says why\n")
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

async fn follow_readiness(context: Arc<Context>, state: watch::Sender<Readiness>, grpc_health: HealthReporter) {
    let publish = async |readiness| {
        let status = if readiness == Readiness::Ready { ServingStatus::Serving } else { ServingStatus::NotServing };
        grpc_health.set_service_status("", status).await;
        state.send_replace(readiness);
    };
    publish(Readiness::Syncing).await;
    wait_until_ready(&context).await;
    publish(Readiness::Ready).await;
    tracing::info!("ready");
    let garden = &context.landscape.garden;
    loop {
        garden.next_refusal().await;
        while let Err(error) = reviews::check_possible(garden).await
            && garden.take_refusal()
        {
            if *state.borrow() == Readiness::Ready {
                tracing::warn!(error = error.to_string(), "the garden refuses Espalier");
            }
            publish(Readiness::Refused).await;
            tokio::time::sleep(REFUSAL_RETRY).await;
        }
        publish(Readiness::Ready).await;
    }
}

/// Renders the metrics. Some gauges are counted only now that they are asked for.
fn scrape(context: &Context, metrics: &Metrics) -> String {
    count_shadow_writes(context, metrics);
    for row in context.controllers.list().iter().filter(|row| row.seed.is_empty()) {
        metrics.set_lacks_rights(row.controller, matches!(row.state, ControllerState::LacksRights(_)));
    }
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
