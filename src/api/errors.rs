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
use tonic_types::{ErrorDetails, StatusExt};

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
                let details = ErrorDetails::with_error_info(reason.name(), "espalier.dev", HashMap::new());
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

pub fn to_json(status: &Status) -> Value {
    let bad_request = status.get_details_bad_request().map(|details| {
        let violations =
            details.field_violations.iter().map(|it| json!({"field": it.field, "description": it.description}));
        json!({"@type": "type.googleapis.com/google.rpc.BadRequest", "fieldViolations": violations.collect::<Value>()})
    });
    let error_info = status.get_details_error_info().map(
            |info| json!({"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": info.reason, "domain": info.domain}),
        );
    let details: Value = bad_request.into_iter().chain(error_info).collect();
    json!({"code": i32::from(status.code()), "message": status.message(), "details": details})
}
