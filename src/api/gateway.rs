//! The one way into the services, for both protocols: authenticate, admit, authorise, decode, call.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{body::Body, extract::Request};
use futures::{FutureExt, StreamExt, future::BoxFuture};
use http::Extensions;
use prost::Message;
use prost_reflect::{DynamicMessage, Value};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tonic::{Code, Status};
use tracing::Instrument;

use super::{
    access::{self, Caller, Identity},
    catalog::{self, ApiOperation},
    convert,
    errors::code_name,
    limiter::{Limiter, Permit, Pool, Reservation},
    proto::{self, FieldRole, permission::Scope},
    reply::Reply,
    request::{Encoding, Opened, Undecoded, memory_for_text},
    rpc::{Answers, Call},
    services::Api,
    transport::{ConnectionInfo, REQUEST_ID},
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

/// Makes every check that stands between a request and its handler.
#[derive(Debug)]
pub struct Gateway {
    pub limits: Limits,
    handlers: Api,
    reviews: Arc<Reviews>,
    limiter: Limiter,
    metrics: Arc<Metrics>,
}

/// Who has sent a request, and from where.
struct Sender {
    identity: Identity,
    connection: ConnectionInfo,
    request_id: String,
}

/// A call that has its place, and whose caller's rights are not checked yet.
struct Admitted {
    operation: Arc<ApiOperation>,
    sender: Sender,
    permit: Permit,
    request: Opened,
    /// The memory that the undecoded request takes.
    body: Reservation,
}

impl Gateway {
    /// A gateway in front of every service.
    pub fn new(context: &Arc<Context>, metrics: Arc<Metrics>, tasks: &Tasks) -> Self {
        let limits = context.settings.limits.clone();
        let reviews = Arc::new(Reviews::new(Arc::clone(&context.landscape.garden), limits.bad_tokens_per_second.get()));
        let limiter = Limiter::new(limits.clone(), Arc::clone(&metrics));
        let handlers = Api { context: Arc::clone(context), tasks: tasks.clone(), ledger: Arc::default() };
        Self { limits, handlers, reviews, limiter, metrics }
    }

    /// Answers one request, and counts and logs its outcome. The body is read only for a known user, and
    /// only they learn of an error in the `encoding`.
    pub async fn call(
        self: &Arc<Self>,
        operation: &Arc<ApiOperation>,
        request: Request,
        encoding: Result<Encoding>,
    ) -> Result<Reply, Status> {
        let started = Instant::now();
        let (mut head, body) = request.into_parts();
        let connection: ConnectionInfo =
            head.extensions.remove().ok_or_else(|| Status::internal("the request bypassed the transport"))?;
        let request_id = head.headers.get(REQUEST_ID).and_then(|id| id.to_str().ok()).unwrap_or_default();
        let span = tracing::info_span!("call", request_id);

        let mut user = None;
        let answering = async {
            let identity = access::authenticate(&self.reviews, &head.headers, connection.address).await?;
            user = Some(Arc::clone(&identity.user));
            let sender = Sender { identity, connection, request_id: request_id.to_owned() };
            self.handle(operation, sender, body, encoding?).await
        };
        let result = answering.instrument(span.clone()).await;

        let code = code_name(outcome(&result));
        let operation = operation.rpc.name();
        let user = user.as_ref().map_or("", |user| user.name.as_str());
        self.metrics.count_request(operation, code.into(), started.elapsed());
        match &result {
            Err(status) if status.code() == Code::Internal => {
                tracing::error!(parent: &span, operation, user, error = status.message(), "a call failed");
            }
            _ => tracing::debug!(parent: &span, operation, user, %code, "answered"),
        }
        result
    }

    /// Checks the limits, reads the names in the request, and serves it within its deadline.
    async fn handle(
        self: &Arc<Self>,
        operation: &Arc<ApiOperation>,
        sender: Sender,
        body: Body,
        encoding: Encoding,
    ) -> Result<Reply, Status> {
        let permit = self.limiter.admit(&sender.identity.user.name, operation.rpc.is_server_streaming())?;
        let mut held = Reservation::default();
        let mut request = encoding.open(&operation.rpc.input(), &self.read(body, &permit, &mut held).await?)?;
        validate_names(operation, &request.simple_fields)?;
        self.limit_page(operation, &mut request.simple_fields);

        let deadline = self.limits.request_timeout.0.saturating_add(requested_wait(operation, &request.simple_fields));
        let background = operation.is_write().then(|| sender.connection.background.clone());
        let call = Admitted { operation: Arc::clone(operation), sender, permit, request, body: held };
        let mut serving = Arc::clone(self).serve(call).boxed();
        if let Some(background) = background {
            serving = run_to_its_end(&background, serving);
        }
        timeout(deadline, serving).await.map_err(|_| {
            Status::unavailable(format!("there is no answer after {deadline:?}; a write may still go through"))
        })?
    }

    /// Authorises the call, runs its handler, and audits it if it is a write.
    async fn serve(self: Arc<Self>, call: Admitted) -> Result<Reply, Status> {
        let Admitted { operation, sender, permit, request: Opened { mut simple_fields, undecoded }, body } = call;
        let answering = async {
            let identity = sender.identity.clone();
            let (caller, narrowing) =
                Caller::authorize(&self.handlers.context, &self.reviews, identity, &operation, &mut simple_fields)
                    .await?;
            let memory = undecoded.memory_needed(&self.limits)?.saturating_add(memory_for_text(&simple_fields));
            let _decoded = permit.reserve_decoded(memory).await;
            drop(body);
            let answers = self.dispatch(&operation, caller, &simple_fields, undecoded).await?;
            Ok(narrowing.release(answers)?)
        };
        let result = answering.await;
        if operation.is_write() {
            audit(&operation, &sender, &simple_fields, outcome(&result));
        }
        Ok(Reply { answers: result?, permit, pool: pool_for_answer(&operation) })
    }

    async fn dispatch(
        &self,
        operation: &ApiOperation,
        caller: Caller,
        simple_fields: &DynamicMessage,
        undecoded: Undecoded,
    ) -> Result<Answers, Status> {
        let mut extensions = Extensions::new();
        extensions.insert(caller);
        // The simple fields are encoded afresh, so that the handler sees exactly what was authorised.
        let mut encoded = undecoded.into_protobuf()?;
        encoded.extend(simple_fields.encode_to_vec());
        proto::dispatch(&self.handlers, &operation.grpc_path, Call { encoded, extensions })?.await
    }

    /// Reads the body, and has `held` cover it as it grows.
    async fn read(&self, body: Body, permit: &Permit, held: &mut Reservation) -> Result<Vec<u8>, Status> {
        let limit = self.limits.body_bytes.size();
        let reading = async {
            let mut chunks = body.into_data_stream();
            let mut bytes = Vec::new();
            while let Some(chunk) = chunks.next().await {
                let chunk =
                    chunk.map_err(|error| Status::invalid_argument(format!("cannot read the request: {error}")))?;
                if bytes.len() + chunk.len() > limit {
                    return Err(Status::out_of_range(format!(
                        "the request is larger than the limit of {limit} bytes; send less, or raise limits.bodyBytes"
                    )));
                }
                permit.hold_in_transit(Pool::Anyone, held, bytes.len() + chunk.len())?;
                bytes.extend_from_slice(&chunk);
            }
            Ok(bytes)
        };
        let deadline = self.limits.slow_client_timeout.0;
        let late = |_| Status::invalid_argument(format!("the request's body has not arrived within {deadline:?}"));
        timeout(deadline, reading).await.map_err(late)?
    }

    /// Lowers the page size to this server's limit. A client cannot know that, and follows the page tokens anyway.
    fn limit_page(&self, operation: &ApiOperation, message: &mut DynamicMessage) {
        let Some(field) = operation.field(FieldRole::PageSize) else { return };
        let Value::I32(size) = message.get_field_mut(field) else { return };
        let asked = match usize::try_from(*size) {
            Ok(0) => DEFAULT_PAGE_SIZE,
            Ok(size) if size <= LARGEST_PAGE => size,
            // The handler refuses any other size.
            _ => return,
        };
        *size = convert::count(asked.min(self.limits.page_size.size()));
    }
}

/// Runs a write in a task of its own, so that a caller who hangs up cuts short neither it nor its line in the audit
/// log. The server waits for such tasks before it stops, and a panic in one is logged even if the caller has gone.
fn run_to_its_end(
    background: &TaskTracker,
    write: BoxFuture<'static, Result<Reply, Status>>,
) -> BoxFuture<'static, Result<Reply, Status>> {
    let failed = || Status::internal("the call has failed");
    let supervised = async move {
        AssertUnwindSafe(write).catch_unwind().await.unwrap_or_else(|_| {
            tracing::error!("a write has panicked, and may be incomplete");
            Err(failed())
        })
    };
    let task = background.spawn(supervised.in_current_span());
    Box::pin(async move { task.await.unwrap_or_else(|_| Err(failed())) })
}

/// The answer to a write counts against no pool, since a refusal would hide that the write was done.
fn pool_for_answer(operation: &ApiOperation) -> Option<Pool> {
    match operation.permission.scope() {
        _ if operation.is_write() => None,
        Scope::Authenticated => Some(Pool::Anyone),
        Scope::Unspecified | Scope::Object | Scope::Filtered | Scope::Cluster => Some(Pool::Authorised),
    }
}

/// Names end up in URLs and in access reviews, where an empty one would mean "all".
fn validate_names(operation: &ApiOperation, message: &DynamicMessage) -> Result<()> {
    for field in operation.fields(FieldRole::ObjectName) {
        let value = message.get_field(field);
        let name = value.as_str().unwrap_or_default();
        if name.is_empty() && operation.is_in_path(field.name()) {
            return Err(Error::invalid(field.name(), "is required"));
        }
        if !name.is_empty() && !is_valid_name(name) {
            return Err(Error::invalid(field.name(), "must be a Kubernetes name: up to 253 of a-z, 0-9, '-' and '.'"));
        }
    }
    Ok(())
}

fn requested_wait(operation: &ApiOperation, message: &DynamicMessage) -> Duration {
    let seconds = operation.field(FieldRole::WaitSeconds).and_then(|field| message.get_field(field).as_i32());
    Duration::from_secs(seconds.and_then(|seconds| seconds.try_into().ok()).unwrap_or_default())
}

/// Logs who asked for a write and how it ended. The line has each of these fields that the request has.
fn audit(operation: &ApiOperation, sender: &Sender, message: &DynamicMessage, code: Code) {
    let flag = |name| message.get_field_by_name(name).and_then(|value| value.as_bool());
    tracing::info!(
        target: "espalier::audit",
        user = sender.identity.user.name,
        address = %sender.connection.address,
        operation = operation.rpc.name(),
        namespace = catalog::text(message, "namespace"),
        name = catalog::text(message, "name"),
        id = Some(format!("{:.100}", catalog::text(message, "id"))).filter(|id| !id.is_empty()),
        dry_run = operation.field(FieldRole::DryRun).and_then(|field| message.get_field(field).as_bool()),
        force = flag("force"),
        allow_unsigned = flag("allow_unsigned"),
        code = %code_name(code),
        request_id = sender.request_id,
        "a write was asked for"
    );
}

fn outcome<T>(result: &Result<T, Status>) -> Code {
    result.as_ref().map_or_else(Status::code, |_| Code::Ok)
}
