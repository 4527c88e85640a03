//! REST in front of the gateway: proto3 JSON in and out, for any operation.

use std::{any::Any, convert::Infallible, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::{RawPathParams, RawQuery, Request, rejection::RawPathParamsRejection},
    response::{IntoResponse, Response, Sse, sse::Event},
    routing::{MethodFilter, on},
};
use futures::StreamExt;
use http::{
    Method, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE},
};
use tonic::Status;

use super::{
    catalog::{ApiOperation, Verb},
    errors::{self, RestError},
    gateway::Gateway,
    proto::Text,
    request::Encoding,
    rpc::Answers,
};
use crate::error::{Error, Result};

/// A path that cannot be read is reported only once the caller is known.
type PathParams = Result<RawPathParams, RawPathParamsRejection>;

/// The REST route of one operation.
pub fn route(gateway: &Arc<Gateway>, operation: &Arc<ApiOperation>) -> Router {
    let method = match operation.verb {
        Verb::Get => MethodFilter::GET,
        Verb::Post => MethodFilter::POST,
        Verb::Patch => MethodFilter::PATCH,
    };
    let path = &operation.rest_path;
    let gateway = Arc::clone(gateway);
    let operation = Arc::clone(operation);
    let handler = async move |path: PathParams, RawQuery(query): RawQuery, request: Request| {
        answer(&gateway, &operation, &path, query.as_deref().unwrap_or_default(), request).await
    };
    Router::new().route(path, on(method, handler))
}

/// Answers a known path that was asked for with another method.
pub async fn method_not_allowed(method: Method) -> RestError {
    let message = format!("this path does not take {:.20}; /docs lists the operations", method.as_str());
    RestError { http: StatusCode::METHOD_NOT_ALLOWED, status: Status::unimplemented(message) }
}

async fn answer(
    gateway: &Arc<Gateway>,
    operation: &Arc<ApiOperation>,
    path: &PathParams,
    query: &str,
    request: Request,
) -> Result<Response, RestError> {
    let encoding = url_fields(path, query).map(|url_fields| Encoding::Json { url_fields });
    let reply = gateway.call(operation, request, encoding).await?;
    if let Some(media_type) = &operation.media_type {
        return Ok(document(media_type, reply.into_stream()));
    }
    if operation.rpc.is_server_streaming() {
        return Ok(events(reply.into_stream()));
    }
    let json = reply.into_body(&|answer| answer.to_json().map(String::into_bytes)).await?;
    // An answer depends on the caller, and one of them holds a key.
    Ok(([(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], json).into_response())
}

fn url_fields(path: &PathParams, query: &str) -> Result<Vec<(String, String)>> {
    let path = path.as_ref().map_err(|rejection| Error::invalid("path", rejection.body_text()))?;
    let from_path = path.iter().map(|(name, text)| (name.to_owned(), text.to_owned()));
    Ok(form_urlencoded::parse(query.as_bytes()).into_owned().chain(from_path).collect())
}

/// Sends the pieces of a document as one body. An error breaks the connection, so that a part cannot pass for all.
fn document(media_type: &str, answers: Answers) -> Response {
    let pieces = answers.map(|answer| {
        let answer: Box<dyn Any> = answer?;
        answer.downcast::<Text>().map(|piece| piece.text).map_err(|_| Status::internal("the answer is no text"))
    });
    ([(CONTENT_TYPE, media_type), (CACHE_CONTROL, "no-store")], Body::from_stream(pieces)).into_response()
}

/// Sends each answer as a server-sent event, and the status that ends them as an event of the type `error`.
fn events(answers: Answers) -> Response {
    let events = answers.map(|answer| {
        Ok::<_, Infallible>(match answer.and_then(|answer| answer.to_json()) {
            Ok(json) => Event::default().data(json),
            Err(status) => Event::default().event("error").data(errors::to_json(&status).to_string()),
        })
    });
    // The header keeps nginx from holding events back.
    ([("x-accel-buffering", "no")], Sse::new(events)).into_response()
}
