//! gRPC in front of the gateway, and reflection.

use std::sync::Arc;

use axum::{Router, extract::Request, routing::post};
use bytes::Bytes;
use prost_reflect::DynamicMessage;
use tonic::{Status, server::NamedService};

use super::{
    catalog::Operation,
    gateway::{FRAME_HEADER_BYTES, Gateway},
    proto::DESCRIPTORS,
};
use crate::error::{Error, Result};

pub fn route(gateway: &Arc<Gateway>, operation: &Arc<Operation>) -> Router {
    let (gateway, shared) = (Arc::clone(gateway), Arc::clone(operation));
    let handler = async move |request: Request| {
        let response = gateway.call(&shared, request, |frame| parse(&shared, &frame)).await;
        response.unwrap_or_else(Status::into_http)
    };
    Router::new().route(&operation.grpc_path, post(handler))
}

fn parse(operation: &Operation, frame: &Bytes) -> Result<DynamicMessage, Status> {
    match frame.split_first_chunk::<FRAME_HEADER_BYTES>() {
        Some(([0, length @ ..], message)) if usize::try_from(u32::from_be_bytes(*length)) == Ok(message.len()) => {
            DynamicMessage::decode(operation.rpc.input(), message)
                .map_err(|error| Status::invalid_argument(format!("{error:.500}")))
        }
        Some(([1, ..], _)) => Err(Status::unimplemented("compressed requests are not supported")),
        _ => Err(Status::invalid_argument("the request must be exactly one gRPC message")),
    }
}

/// Both versions of the protocol, since clients differ in which they ask for.
pub fn reflection() -> Result<Router> {
    let builder = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let failed = |error| Error::Internal(format!("cannot set up gRPC reflection: {error}"));
    Ok(open(builder().build_v1().map_err(failed)?).merge(open(builder().build_v1alpha().map_err(failed)?)))
}

/// Mounts a service that needs no token.
pub fn open<S>(service: S) -> Router
where
    S: NamedService + tower::Service<Request, Error = std::convert::Infallible> + Clone + Send + Sync + 'static,
    S::Response: axum::response::IntoResponse,
    S::Future: Send,
{
    Router::new().route_service(&format!("/{}/{{method}}", S::NAME), service)
}
