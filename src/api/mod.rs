//! The REST and gRPC API, on one port.
//!
//! `proto/` defines each operation once. [`catalog`] reads its route and permission from the
//! descriptors, [`rest`] and [`grpc`] turn a request into a message, [`gateway`] admits it, and
//! [`services`] translates it for `operations`.

mod access;
mod admission;
mod answers;
pub mod catalog;
pub mod codec;
mod convert;
mod errors;
mod gateway;
mod grpc;
pub mod openapi;
mod page;
mod probes;
mod rest;
mod services;
pub mod tls;
pub mod transport;
mod watch;

use std::{sync::Arc, time::Duration};

use axum::{Router, response::IntoResponse};
use http::{
    HeaderMap, HeaderValue, Method, Uri,
    header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER},
};
use tonic::Status;
use tower_http::cors::CorsLayer;

use crate::{error::Result, metrics::Metrics, operations::Context, tasks::Tasks};

#[allow(clippy::all, clippy::pedantic, reason = "generated")]
pub mod proto {
    tonic::include_proto!("espalier.v1");

    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
}

pub use probes::wait_until_ready;

pub fn router(context: &Arc<Context>, metrics: &Arc<Metrics>, tasks: &Tasks) -> Result<Router> {
    let catalog = catalog::Catalog::load()?;
    let gateway = Arc::new(gateway::Gateway::new(context, Arc::clone(metrics), tasks));
    let mut router = probes::router(context, metrics, tasks)
        .merge(openapi::router(&catalog)?)
        .merge(grpc::reflection()?)
        .merge(page::router());
    for operation in catalog.operations {
        router = router.merge(rest::route(&gateway, &operation)?).merge(grpc::route(&gateway, &operation));
    }
    Ok(router.method_not_allowed_fallback(rest::method_not_allowed).fallback(not_found))
}

async fn not_found(method: Method, uri: Uri, headers: HeaderMap) -> axum::response::Response {
    if headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/grpc")) {
        return Status::unimplemented("no such RPC; reflection lists them").into_http();
    }
    if let (&Method::GET, Ok(file)) = (&method, page::file(uri.path().trim_start_matches('/'))) {
        return file;
    }
    let message = format!("no operation answers {method} {:.200}; /docs lists them", uri.path());
    errors::RestError::from(Status::not_found(message)).into_response()
}

/// Lets pages of these origins call the REST API. A token is no cookie, so no credentials are shared.
pub fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    (CorsLayer::new().allow_origin(origins))
        .allow_methods([Method::GET, Method::POST, Method::PATCH])
        .allow_headers([AUTHORIZATION, CONTENT_TYPE, transport::REQUEST_ID])
        .expose_headers([RETRY_AFTER, transport::REQUEST_ID])
        .max_age(Duration::from_hours(1))
}
