//! The REST and gRPC API, on one port.
//!
//! `proto/` defines each operation once. [`catalog`] reads its route and permission from the
//! descriptors, [`rest`] and [`grpc`] turn a request into a message, [`gateway`] admits it, and
//! [`services`] translates it for `operations`.

mod access;
mod catalog;
mod convert;
mod errors;
mod gateway;
mod grpc;
pub mod openapi;
mod probes;
mod rest;
mod services;

use std::sync::Arc;

use axum::{Router, response::IntoResponse};
use http::{HeaderMap, Method, Uri, header::CONTENT_TYPE};
use tonic::Status;

use crate::{error::Result, metrics::Metrics, operations::Context, tasks::Tasks};

#[allow(clippy::all, clippy::pedantic, reason = "generated")]
mod proto {
    tonic::include_proto!("espalier.v1");

    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
}

pub use probes::wait_until_ready;

pub fn router(context: &Arc<Context>, metrics: &Arc<Metrics>, tasks: &Tasks) -> Result<Router> {
    let catalog = catalog::Catalog::load()?;
    let gateway = Arc::new(gateway::Gateway::new(context, Arc::clone(metrics)));
    let mut router =
        probes::router(context, metrics, tasks).merge(openapi::router(&catalog)?).merge(grpc::reflection()?);
    for operation in catalog.operations {
        router = router.merge(rest::route(&gateway, &operation)).merge(grpc::route(&gateway, &operation));
    }
    Ok(router.method_not_allowed_fallback(rest::method_not_allowed).fallback(not_found))
}

async fn not_found(method: Method, uri: Uri, headers: HeaderMap) -> axum::response::Response {
    if headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/grpc")) {
        return Status::unimplemented("no such RPC; reflection lists them").into_http();
    }
    let message = format!("no operation answers {method} {:.200}; /docs lists them", uri.path());
    errors::RestError::from(Status::not_found(message)).into_response()
}
