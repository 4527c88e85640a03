//! REST in front of the gateway: proto3 JSON in and out, for any operation.

use std::{convert::Infallible, fmt, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::{RawPathParams, RawQuery, Request, rejection::RawPathParamsRejection},
    response::{IntoResponse, Response},
    routing::{MethodFilter, on},
};
use bytes::Bytes;
use futures::StreamExt;
use http::{
    Method, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE},
};
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Map, Value};
use tonic::{Status, Streaming};

use super::{
    answers::AsJson,
    catalog::{Operation, Verb},
    errors::{self, RestError},
    gateway::Gateway,
};
use crate::error::{Error, Result};

pub fn route(gateway: &Arc<Gateway>, operation: &Arc<Operation>) -> Result<Router> {
    let method = match operation.verb {
        Verb::Get => MethodFilter::GET,
        Verb::Post => MethodFilter::POST,
        Verb::Patch => MethodFilter::PATCH,
    };
    let (gateway, shared, as_json) = (Arc::clone(gateway), Arc::clone(operation), AsJson::of(&operation.rpc)?);
    let handler = async move |path: Result<RawPathParams, RawPathParamsRejection>,
                              RawQuery(query): RawQuery,
                              request: Request|
                -> Result<Response, RestError> {
        let parse = |body: Bytes| {
            let path = path.map_err(|rejection| Error::invalid("path", rejection.body_text()))?;
            Ok(parse(
                &shared.rpc.input(),
                &path,
                query.as_deref().unwrap_or_default(),
                &body,
                gateway.limits.nesting.size(),
            )?)
        };
        let response = gateway.call(&shared, request, parse).await?;
        let mut messages =
            Streaming::new_response(as_json, response.into_body(), StatusCode::OK, None, Some(usize::MAX));
        if shared.rpc.is_server_streaming() {
            return Ok(events(messages));
        }
        let message = messages.message().await?.ok_or_else(|| Status::internal("the service sent no message"))?;
        // An answer depends on the caller, and one of them holds a key.
        Ok(([(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], message).into_response())
    };
    Ok(Router::new().route(&operation.rest_path, on(method, handler)))
}

pub async fn method_not_allowed(method: Method) -> RestError {
    let status =
        Status::unimplemented(format!("this path does not take {:.20}; /docs lists the operations", method.as_str()));
    RestError { http: StatusCode::METHOD_NOT_ALLOWED, status }
}

/// Path and query join the body as members, so that `?dryRun=true` on a write is never ignored.
fn parse(
    input: &MessageDescriptor,
    path: &RawPathParams,
    query: &str,
    body: &[u8],
    max_nesting: usize,
) -> Result<DynamicMessage> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    let Members(members) = if body.is_empty() {
        Members::default()
    } else {
        serde_json::from_slice(body)
            .map_err(|error| Error::invalid("body", format!("must be one JSON object: {error}")))?
    };
    let query = form_urlencoded::parse(query.as_bytes()).map(|(name, text)| (name.into_owned(), text.into_owned()));
    let path = path.iter().map(|(name, text)| (name.to_owned(), text.to_owned()));
    let find = |name: &str| {
        (input.get_field_by_json_name(name).or_else(|| input.get_field_by_name(name)))
            .ok_or_else(|| Error::invalid(name, format!("is not a field of {}", input.name())))
    };
    let from_url = query.chain(path).map(|(name, text)| match (find(&name).map(|field| field.kind()), text.parse()) {
        (Ok(Kind::Bool), Ok(flag)) => (name, Value::Bool(flag)),
        _ => (name, Value::String(text)),
    });

    let mut request = Map::new();
    for (name, value) in members.into_iter().chain(from_url) {
        let field = find(&name)?;
        if nesting(&value) > max_nesting {
            return Err(Error::invalid(name, format!("is nested deeper than the limit of {max_nesting} levels")));
        }
        if request.get(field.json_name()).is_some_and(|earlier| *earlier != value) {
            return Err(Error::invalid(field.json_name(), "is given twice, with different values"));
        }
        request.insert(field.json_name().to_owned(), value);
    }
    let mut track = serde_path_to_error::Track::new();
    let deserializer = serde_path_to_error::Deserializer::new(Value::Object(request), &mut track);
    DynamicMessage::deserialize(input.clone(), deserializer).map_err(|error| {
        let path = track.path().to_string();
        let problem = match input.get_field_by_json_name(&path).map(|field| field.kind()) {
            Some(Kind::Int32) => "must be an integer".to_owned(),
            Some(Kind::Enum(values)) => {
                format!(
                    "must be one of {}",
                    values.values().skip(1).map(|value| value.name().to_owned()).collect::<Vec<_>>().join(", ")
                )
            }
            _ => error.to_string(),
        };
        Error::invalid(path, problem)
    })
}

/// The members of a JSON object, repeats included. A map would let the last one win.
#[derive(Default)]
struct Members(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(member) = object.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

fn nesting(value: &Value) -> usize {
    match value {
        Value::Object(members) => 1 + members.values().map(nesting).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or(0),
        _ => 0,
    }
}

/// As server-sent events. JSON has no raw line breaks, so no text can end an event early.
fn events(messages: Streaming<Vec<u8>>) -> Response {
    let events = messages.map(|message| {
        Ok::<_, Infallible>(match message {
            Ok(json) => [b"data: ", json.as_slice(), b"\n\n"].concat(),
            Err(status) => format!("event: error\ndata: {}\n\n", errors::to_json(&status)).into_bytes(),
        })
    });
    // The last keeps nginx from holding events back.
    let headers = [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(events)).into_response()
}
