//! Errors as gRPC statuses, and statuses as HTTP responses.

use std::collections::HashMap;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{
    HeaderValue, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};
use serde_json::{Value, json};
use tonic::{Code, Status};
use tonic_types::{BadRequest, ErrorDetails, ErrorInfo, FieldViolation, StatusExt};

use crate::error::Error;

/// gRPC sends a status in headers, which clients limit, and a message may quote the caller's input.
const MAX_MESSAGE_BYTES: usize = 1000;
const MAX_FIELD_BYTES: usize = 200;

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let cut = |text: &str, limit| text.get(..text.floor_char_boundary(limit)).unwrap_or_default().to_owned();
        let message = cut(&error.to_string(), MAX_MESSAGE_BYTES);
        match error {
            Error::Invalid { field, problem } => {
                let details = ErrorDetails::with_bad_request_violation(
                    cut(&field, MAX_FIELD_BYTES),
                    cut(&problem, MAX_MESSAGE_BYTES),
                );
                Self::with_error_details(Code::InvalidArgument, message, details)
            }
            Error::Refused { reason, .. } => {
                let details = ErrorDetails::with_error_info(reason.to_string(), "espalier.dev", HashMap::new());
                Self::with_error_details(Code::FailedPrecondition, message, details)
            }
            Error::NotFound(_) => Self::not_found(message),
            Error::Forbidden(_) => Self::permission_denied(message),
            Error::Conflict(_) => Self::aborted(message),
            Error::Unavailable(_) => Self::unavailable(message),
            Error::TooMany(_) => Self::resource_exhausted(message),
            Error::Internal(_) => Self::internal(message),
        }
    }
}

/// Answers with a `google.rpc.Status` as JSON.
#[derive(Debug)]
pub struct RestError {
    pub http: StatusCode,
    pub status: Status,
}

impl From<Status> for RestError {
    fn from(status: Status) -> Self {
        let http = match status.code() {
            Code::InvalidArgument | Code::FailedPrecondition => StatusCode::BAD_REQUEST,
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Aborted => StatusCode::CONFLICT,
            // tonic's code for a message over the limit, and our only use of it.
            Code::OutOfRange => StatusCode::PAYLOAD_TOO_LARGE,
            Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { http, status }
    }
}

impl IntoResponse for RestError {
    fn into_response(self) -> Response {
        let Self { http, status } = self;
        let mut response = (http, Json(to_json(&status))).into_response();
        if matches!(http, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            response.headers_mut().insert(RETRY_AFTER, 1.into());
        }
        if http == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// A `google.rpc.Status` in proto3's JSON, with the two kinds of detail that we send.
pub fn to_json(status: &Status) -> Value {
    let mut details = Vec::new();
    if let Some(bad_request) = status.get_details_bad_request() {
        let violation = |it: &FieldViolation| json!({"field": it.field, "description": it.description});
        let violations: Value = bad_request.field_violations.iter().map(violation).collect();
        details.push(json!({"@type": BadRequest::TYPE_URL, "fieldViolations": violations}));
    }
    if let Some(info) = status.get_details_error_info() {
        details.push(json!({"@type": ErrorInfo::TYPE_URL, "reason": info.reason, "domain": info.domain}));
    }
    json!({"code": i32::from(status.code()), "message": status.message(), "details": details})
}

/// The name of a code in metrics and logs.
pub fn code_name(code: Code) -> &'static str {
    match code {
        Code::Ok => "Ok",
        Code::Cancelled => "Cancelled",
        Code::Unknown => "Unknown",
        Code::InvalidArgument => "InvalidArgument",
        Code::DeadlineExceeded => "DeadlineExceeded",
        Code::NotFound => "NotFound",
        Code::AlreadyExists => "AlreadyExists",
        Code::PermissionDenied => "PermissionDenied",
        Code::ResourceExhausted => "ResourceExhausted",
        Code::FailedPrecondition => "FailedPrecondition",
        Code::Aborted => "Aborted",
        Code::OutOfRange => "OutOfRange",
        Code::Unimplemented => "Unimplemented",
        Code::Internal => "Internal",
        Code::Unavailable => "Unavailable",
        Code::DataLoss => "DataLoss",
        Code::Unauthenticated => "Unauthenticated",
    }
}
