//! The one way into the services, for both protocols: authenticate, admit, read, validate, authorise, call.

use std::{
    error::Error as _,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{body::Body, extract::Request, response::Response};
use bytes::{BufMut, Bytes};
use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, Full, LengthLimitError};
use prost::Message;
use prost_reflect::{DynamicMessage, Value};
use tokio::time::timeout;
use tonic::{Code, Status, service::Routes};
use tower::ServiceExt;
use tracing::Instrument;

use super::{
    access::{self, Caller, Identity},
    admission::{Admission, Ticket},
    catalog::{self, Operation},
    services,
    transport::Origin,
};
use crate::{
    error::{Error, Result},
    landscape::reviews::Reviews,
    metrics::Metrics,
    operations::Context,
    resources::is_valid_name,
    rules::limits::{DEFAULT_PAGE_SIZE, LARGEST_PAGE, Limits},
    tasks::Tasks,
};

/// A gRPC message starts with a compression flag and its length.
pub const FRAME_HEADER_BYTES: usize = 5;
/// String fields of these names hold the name of a Kubernetes object, in any request.
const NAME_FIELDS: [&str; 5] = ["namespace", "name", "shoot", "seed", "target_seed"];

#[derive(Debug)]
pub struct Gateway {
    pub limits: Limits,
    services: Routes,
    reviews: Arc<Reviews>,
    admission: Admission,
    metrics: Arc<Metrics>,
}

impl Gateway {
    pub fn new(context: &Arc<Context>, metrics: Arc<Metrics>, tasks: &Tasks) -> Self {
        let limits = context.settings.limits.clone();
        let reviews = Arc::new(Reviews::new(Arc::clone(&context.landscape.garden), limits.bad_tokens_per_second.get()));
        let admission = Admission::new(limits.clone(), Arc::clone(&metrics));
        Self { limits, services: services::routes(context, tasks), reviews, admission, metrics }
    }

    /// Returns the gRPC response of a call that succeeded. The body is read only for a known user.
    pub async fn call(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        request: Request,
        parse: impl FnOnce(Bytes) -> Result<DynamicMessage, Status>,
    ) -> Result<Response, Status> {
        let (started, (mut head, body)) = (Instant::now(), request.into_parts());
        let origin: Origin = head.extensions.remove().ok_or_else(|| Status::internal("the request has no origin"))?;
        let span = tracing::info_span!("call", request_id = origin.request_id);
        let identity =
            access::authenticate(&self.reviews, &head.headers, Some(origin.address)).instrument(span.clone()).await;
        let result = async {
            let identity = identity.clone()?;
            let ticket = self.admission.admit(&identity.user.name, operation.rpc.is_server_streaming()).await?;
            let mut message = parse(self.read(body).await?)?;
            validate_names(operation, &message)?;
            self.limit_page(&mut message);
            let waits = message.get_field_by_name("wait_seconds").and_then(|it| it.as_i32()?.try_into().ok());
            let deadline = self.limits.request_timeout.0.saturating_add(Duration::from_secs(waits.unwrap_or_default()));
            let work = Arc::clone(self).serve(Arc::clone(operation), identity, message, origin, ticket);
            let work = async {
                if !operation.is_write() {
                    return work.await;
                }
                // A caller who hangs up must cut short neither the write nor its line in the audit log.
                tokio::spawn(work.in_current_span())
                    .await
                    .unwrap_or_else(|_| Err(Status::internal("the call has failed")))
            };
            let late =
                |_| Status::unavailable(format!("there is no answer after {deadline:?}; a write may still go through"));
            timeout(deadline, Box::pin(work)).await.map_err(late)?
        };
        let result = result.instrument(span.clone()).await;

        let code = result.as_ref().map_or_else(Status::code, |_| Code::Ok);
        let (operation, user) = (operation.rpc.name(), identity.as_ref().map_or("", |it| it.user.name.as_str()));
        self.metrics.count_request(operation, format!("{code:?}"), started.elapsed());
        match &result {
            Err(status) if code == Code::Internal => {
                tracing::error!(parent: &span, operation, user, error = status.message(), "a call failed");
            }
            _ => tracing::debug!(parent: &span, operation, user, ?code, "answered"),
        }
        result
    }

    async fn serve(
        self: Arc<Self>,
        operation: Arc<Operation>,
        identity: Identity,
        message: DynamicMessage,
        origin: Origin,
        ticket: Ticket,
    ) -> Result<Response, Status> {
        let user = Arc::clone(&identity.user);
        let result = match Caller::authorize(&self.reviews, identity, &operation, &message).await {
            Ok(caller) => self.dispatch(&operation, caller, &message).await,
            Err(refusal) => Err(refusal.into()),
        };
        if operation.is_write() {
            let flag = |name| message.get_field_by_name(name).and_then(|it| it.as_bool());
            tracing::info!(
                target: "espalier::audit",
                user = user.name,
                address = %origin.address,
                operation = operation.rpc.name(),
                namespace = catalog::text(&message, "namespace"),
                name = catalog::text(&message, "name"),
                id = Some(format!("{:.100}", catalog::text(&message, "id"))).filter(|id| !id.is_empty()),
                dry_run = flag("dry_run"),
                force = flag("force"),
                allow_unsigned = flag("allow_unsigned"),
                code = ?result.as_ref().map_or_else(Status::code, |_| Code::Ok),
                request_id = origin.request_id,
                "a write was asked for"
            );
        }
        // A stream keeps its place until its last message.
        let holding = move |frame| {
            let _ticket = &ticket;
            frame
        };
        Ok(result?.map(|body| Body::new(body.map_frame(holding))))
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
        frame.put_u32(u32::try_from(encoded.len()).map_err(|_| self.too_large())?);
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

    async fn read(&self, body: Body) -> Result<Bytes, Status> {
        let deadline = self.limits.slow_client_timeout.0;
        let slow = |_| Status::invalid_argument(format!("the request's body has not arrived within {deadline:?}"));
        let read = timeout(deadline, axum::body::to_bytes(body, self.limits.body_bytes.size())).await.map_err(slow)?;
        read.map_err(|error| {
            if error.source().is_some_and(<dyn std::error::Error>::is::<LengthLimitError>) {
                self.too_large()
            } else {
                Status::invalid_argument(format!("cannot read the request: {error}"))
            }
        })
    }

    fn too_large(&self) -> Status {
        Status::out_of_range(format!(
            "the request is larger than the limit of {} bytes; send less, or raise limits.bodyBytes",
            self.limits.body_bytes.get()
        ))
    }

    /// A client cannot know a lower limit, and follows the page tokens anyway. So it just gets fewer rows.
    fn limit_page(&self, message: &mut DynamicMessage) {
        let limit = self.limits.page_size.size();
        if let Some(Value::I32(size)) = message.get_field_by_name_mut("page_size") {
            let asked = usize::try_from(*size).map_or(0, |size| if size == 0 { DEFAULT_PAGE_SIZE } else { size });
            if (limit..=LARGEST_PAGE).contains(&asked) {
                *size = super::convert::count(limit);
            }
        }
    }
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
