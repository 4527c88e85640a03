//! gRPC in front of the gateway, and reflection.

use std::sync::Arc;

use axum::{Router, body::Body, extract::Request, response::Response, routing::post};
use futures::{StreamExt, stream};
use http::{HeaderMap, HeaderValue, header::CONTENT_TYPE};
use http_body_util::StreamBody;
use hyper::body::Frame;
use tonic::{Status, server::NamedService};

use super::{catalog::ApiOperation, gateway::Gateway, proto::DESCRIPTORS, request::Encoding, rpc::Answer};
use crate::error::{Error, Result};

/// The gRPC route of one operation.
pub fn route(gateway: &Arc<Gateway>, operation: &Arc<ApiOperation>) -> Router {
    let path = &operation.grpc_path;
    let gateway = Arc::clone(gateway);
    let operation = Arc::clone(operation);
    let handler =
        async move |request: Request| answer(&gateway, &operation, request).await.unwrap_or_else(Status::into_http);
    Router::new().route(path, post(handler))
}

/// Sends each answer as a frame, and then the status as trailers. tonic's encoder is not used, because it keeps a
/// buffer as large as the largest message for as long as a watch lasts.
async fn answer(gateway: &Arc<Gateway>, operation: &Arc<ApiOperation>, request: Request) -> Result<Response, Status> {
    let reply = gateway.call(operation, request, Ok(Encoding::Protobuf)).await?;
    let messages = if operation.rpc.is_server_streaming() {
        reply.into_stream().map(|answer| Ok(frame(&*answer?)?.into())).boxed()
    } else {
        stream::iter([Ok(reply.into_body(&frame).await?)]).boxed()
    };
    // The body ends with its first trailers, so these count only if no error came before them.
    let frames = messages.chain(stream::iter([Err(Status::ok(""))])).map(|message| match message {
        Ok(message) => Ok(Frame::data(message)),
        Err(status) => {
            let mut trailers = HeaderMap::new();
            status.add_header(&mut trailers).map(|()| Frame::trailers(trailers))
        }
    });
    let mut response = Response::new(Body::new(StreamBody::new(frames)));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    Ok(response)
}

/// A message behind a flag that says "not compressed", and its length.
fn frame(answer: &dyn Answer) -> Result<Vec<u8>, Status> {
    let message = answer.to_protobuf();
    let length = u32::try_from(message.len()).map_err(|_| Status::internal("the answer is too large for gRPC"))?;
    Ok([&[0][..], &length.to_be_bytes(), &message].concat())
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
