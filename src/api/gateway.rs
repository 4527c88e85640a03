//! The one way into the services, for both protocols: authenticate, read, validate, authorise, call.

use std::{error::Error as _, sync::Arc, time::Instant};

use axum::{body::Body, response::Response};
use bytes::{BufMut, Bytes};
use http::{HeaderMap, header::CONTENT_TYPE};
use http_body_util::{Full, LengthLimitError};
use prost::Message;
use prost_reflect::DynamicMessage;
use tonic::{Code, Status, service::Routes};
use tower::ServiceExt;

use super::{
    access::{self, Caller},
    catalog::{self, Operation},
    services,
};
use crate::{
    error::{Error, Result},
    landscape::reviews::Reviews,
    metrics::Metrics,
    operations::Context,
    resources::is_valid_name,
    tasks::Tasks,
};

/// Kubernetes' own limit on a request.
const MAX_BODY_BYTES: usize = 3 * 1024 * 1024;
/// A gRPC message starts with a compression flag and its length.
pub const FRAME_HEADER_BYTES: usize = 5;
/// String fields of these names hold the name of a Kubernetes object, in any request.
const NAME_FIELDS: [&str; 4] = ["namespace", "name", "shoot", "seed"];

#[derive(Debug)]
pub struct Gateway {
    services: Routes,
    reviews: Arc<Reviews>,
    metrics: Arc<Metrics>,
}

impl Gateway {
    pub fn new(context: &Arc<Context>, metrics: Arc<Metrics>, tasks: &Tasks) -> Self {
        let reviews = Arc::new(Reviews::new(Arc::clone(&context.landscape.garden)));
        Self { services: services::routes(context, tasks), reviews, metrics }
    }

    /// Returns the gRPC response of a call that succeeded. The body is read only for a known user.
    pub async fn call(
        &self,
        operation: &Arc<Operation>,
        headers: &HeaderMap,
        body: Body,
        parse: impl FnOnce(Bytes) -> Result<DynamicMessage, Status>,
    ) -> Result<Response, Status> {
        let started = Instant::now();
        let identity = access::authenticate(&self.reviews, headers).await;
        let result = async {
            let identity = identity.clone()?;
            let message = parse(read(body).await?)?;
            validate_names(operation, &message)?;
            let caller = Caller::authorize(&self.reviews, identity, operation, &message).await?;
            self.dispatch(operation, caller, &message).await
        };
        let result = result.await;

        let code = result.as_ref().map_or_else(Status::code, |_| Code::Ok);
        let (operation, user) = (operation.rpc.name(), identity.as_ref().map_or("", |it| it.user.name.as_str()));
        self.metrics.count_request(operation, format!("{code:?}"), started.elapsed());
        match &result {
            Err(status) if code == Code::Internal => {
                tracing::error!(operation, user, error = status.message(), "a call failed");
            }
            _ => tracing::debug!(operation, user, ?code, "answered"),
        }
        result
    }

    /// Encodes the message afresh, so that the service sees exactly what was authorised.
    async fn dispatch(
        &self,
        operation: &Operation,
        caller: Caller,
        message: &DynamicMessage,
    ) -> Result<Response, Status> {
        let encoded = message.encode_to_vec();
        let mut frame = Vec::with_capacity(FRAME_HEADER_BYTES + encoded.len());
        frame.put_u8(0);
        frame.put_u32(u32::try_from(encoded.len()).map_err(|_| too_large())?);
        frame.put_slice(&encoded);
        let request = http::Request::post(&operation.grpc_path)
            .header(CONTENT_TYPE, "application/grpc")
            .extension(caller)
            .body(Full::new(Bytes::from(frame)))
            .map_err(|error| Status::internal(error.to_string()))?;
        let Ok(response) = self.services.clone().oneshot(request).await;
        // A call that fails has its status in the headers, and no body.
        match Status::from_header_map(response.headers()) {
            Some(status) if status.code() != Code::Ok => Err(status),
            _ => Ok(response.map(Body::new)),
        }
    }
}

async fn read(body: Body) -> Result<Bytes, Status> {
    axum::body::to_bytes(body, MAX_BODY_BYTES).await.map_err(|error| {
        if error.source().is_some_and(<dyn std::error::Error>::is::<LengthLimitError>) {
            too_large()
        } else {
            Status::invalid_argument(format!("cannot read the request: {error}"))
        }
    })
}

fn too_large() -> Status {
    Status::out_of_range(format!("the request is larger than the limit of {MAX_BODY_BYTES} bytes"))
}

/// Names end up in URLs and in access reviews, where an empty one would mean "all".
fn validate_names(operation: &Operation, message: &DynamicMessage) -> Result<()> {
    for field in NAME_FIELDS {
        let value = catalog::text(message, field);
        if value.is_empty() && operation.is_in_path(field) {
            return Err(Error::invalid(field, "is required"));
        }
        if !value.is_empty() && !is_valid_name(&value) {
            return Err(Error::invalid(field, "must be a Kubernetes name: up to 253 of a-z, 0-9, '-' and '.'"));
        }
    }
    Ok(())
}
