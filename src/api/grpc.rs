//! gRPC in front of the gateway, and reflection.

use std::sync::Arc;

use axum::{Router, body::Body, extract::Request, response::Response, routing::post};
use bytes::BufMut;
use http::{HeaderValue, header::CONTENT_TYPE};
use prost_reflect::DynamicMessage;
use tonic::{
    Status,
    codec::{EncodeBody, EncodeBuf, Encoder, SingleMessageCompressionOverride},
    server::NamedService,
};

use super::{
    catalog::ApiOperation,
    gateway::Gateway,
    proto::DESCRIPTORS,
    rpc::{Answer, Answers},
};
use crate::error::{Error, Result};

/// A gRPC message starts with a compression flag and its length.
const FRAME_HEADER_BYTES: usize = 5;

/// The gRPC route of one operation.
pub fn route(gateway: &Arc<Gateway>, operation: &Arc<ApiOperation>) -> Router {
    let path = &operation.grpc_path;
    let gateway = Arc::clone(gateway);
    let operation = Arc::clone(operation);
    let handler = async move |request: Request| {
        let answers = gateway.call(&operation, request, &|frame| parse(&operation, frame)).await;
        answers.map_or_else(Status::into_http, respond)
    };
    Router::new().route(path, post(handler))
}

fn parse(operation: &ApiOperation, frame: &[u8]) -> Result<DynamicMessage, Status> {
    match frame.split_first_chunk::<FRAME_HEADER_BYTES>() {
        Some(([0, length @ ..], message)) if usize::try_from(u32::from_be_bytes(*length)) == Ok(message.len()) => {
            DynamicMessage::decode(operation.rpc.input(), message)
                .map_err(|error| Status::invalid_argument(format!("{error:.500}")))
        }
        Some(([1, ..], _)) => Err(Status::unimplemented("compressed requests are not supported")),
        _ => Err(Status::invalid_argument("the request must be exactly one gRPC message")),
    }
}

/// Frames the answers, and sends the status that ends them as trailers.
fn respond(answers: Answers) -> Response {
    let body = EncodeBody::new_server(AnswerEncoder, answers, None, SingleMessageCompressionOverride::default(), None);
    let mut response = Response::new(Body::new(body));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    response
}

struct AnswerEncoder;

impl Encoder for AnswerEncoder {
    type Item = Box<dyn Answer>;
    type Error = Status;

    fn encode(&mut self, answer: Self::Item, buffer: &mut EncodeBuf) -> Result<(), Status> {
        buffer.put_slice(&answer.to_protobuf());
        Ok(())
    }
}

/// Serves reflection in both versions of its protocol, since clients differ in which they ask for.
pub fn reflection() -> Result<Router> {
    let builder = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let failed = |error: tonic_reflection::server::Error| {
        Error::internal(format!("cannot set up gRPC reflection: {error}")).caused_by(error)
    };
    let v1 = builder().build_v1().map_err(failed)?;
    let v1alpha = builder().build_v1alpha().map_err(failed)?;
    Ok(without_token(v1).merge(without_token(v1alpha)))
}

/// Mounts a service that needs no token.
pub fn without_token<S>(service: S) -> Router
where
    S: NamedService + tower::Service<Request, Error = std::convert::Infallible> + Clone + Send + Sync + 'static,
    S::Response: axum::response::IntoResponse,
    S::Future: Send,
{
    Router::new().route_service(&format!("/{}/{{method}}", S::NAME), service)
}
