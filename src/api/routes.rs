//! Everything that the server's port answers.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    response::{IntoResponse, Response},
};
use http::{
    HeaderMap, HeaderValue, Method, Uri,
    header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER},
};
use tonic::Status;
use tower_http::cors::CorsLayer;

use super::{
    catalog::Catalog, errors::RestError, gateway::Gateway, grpc, openapi, page, probes, rest, transport::REQUEST_ID,
};
use crate::{
    error::Result,
    metrics::Metrics,
    operations::{Context, fleet::overdue},
    tasks::Tasks,
};

/// Routes each operation over both protocols, beside the probes, the documents and the web page.
pub fn router(context: &Arc<Context>, metrics: &Arc<Metrics>, tasks: &Tasks) -> Result<Router> {
    let catalog = Catalog::load()?;
    tasks.spawn("the search for stuck rows".into(), overdue::announce_stuck_rows(Arc::clone(context)));
    let gateway = Arc::new(Gateway::new(context, Arc::clone(metrics), tasks));
    let mut router = probes::router(context, metrics, tasks)
        .merge(openapi::router())
        .merge(grpc::reflection()?)
        .merge(page::router());
    for operation in catalog.operations {
        router = router.merge(rest::route(&gateway, &operation)).merge(grpc::route(&gateway, &operation));
    }
    Ok(router.method_not_allowed_fallback(rest::method_not_allowed).fallback(not_found))
}

async fn not_found(method: Method, uri: Uri, headers: HeaderMap) -> Response {
    if headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/grpc")) {
        return Status::unimplemented("no such RPC; reflection lists them").into_http();
    }
    if method == Method::GET
        && let Ok(file) = page::file(uri.path().trim_start_matches('/'))
    {
        return file;
    }
    let message = format!("no operation answers {method} {:.200}; /docs lists them", uri.path());
    RestError::from(Status::not_found(message)).into_response()
}

/// Lets pages of these origins call the REST API. A token is no cookie, so no credentials are shared.
pub fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST, Method::PATCH])
        .allow_headers([AUTHORIZATION, CONTENT_TYPE, REQUEST_ID])
        .expose_headers([RETRY_AFTER, REQUEST_ID])
        .max_age(Duration::from_hours(1))
}
