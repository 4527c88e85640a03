//! REST in front of the gateway: proto3 JSON in and out, for any operation.

use std::{convert::Infallible, fmt, sync::Arc};

use axum::{
    Router,
    extract::{RawPathParams, RawQuery, Request, rejection::RawPathParamsRejection},
    response::{IntoResponse, Response, Sse, sse::Event},
    routing::{MethodFilter, on},
};
use futures::{StreamExt, TryStreamExt};
use http::{
    Method, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE},
};
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Map, Value};
use tonic::Status;

use super::{
    catalog::{ApiOperation, Verb},
    errors::{self, RestError},
    gateway::Gateway,
    json,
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
    let parse = |body: &[u8]| {
        let input = operation.rpc.input();
        let path = path.as_ref().map_err(|rejection| Error::invalid("path", rejection.body_text()))?;
        // Path and query join the body as members, so that `?dryRun=true` on a write is never ignored.
        let mut members = body_members(body)?;
        members.extend(url_members(&input, path, query));
        let object = merge(&input, members, gateway.limits.nesting.size())?;
        Ok(to_message(&input, object)?)
    };
    let mut answers = gateway.call(operation, request, &parse).await?;
    if operation.rpc.is_server_streaming() {
        return Ok(events(answers));
    }
    let answer = answers.try_next().await?.ok_or_else(|| Status::internal("the service sent no message"))?;
    // An answer depends on the caller, and one of them holds a key.
    Ok(([(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], answer.to_json()?).into_response())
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

fn body_members(body: &[u8]) -> Result<Vec<(String, Value)>> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    if body.is_empty() {
        return Ok(Vec::new());
    }
    match serde_json::from_slice(body) {
        Ok(Members(members)) => Ok(members),
        Err(error) => Err(Error::invalid("body", format!("must be one JSON object: {error}"))),
    }
}

/// A URL holds only text. proto3's JSON takes text for every simple type but `bool`.
fn url_members(input: &MessageDescriptor, path: &RawPathParams, query: &str) -> Vec<(String, Value)> {
    let member = |name: &str, text: &str| {
        let is_flag = find_field(input, name).is_some_and(|field| field.kind() == Kind::Bool);
        let value = match text.parse() {
            Ok(flag) if is_flag => Value::Bool(flag),
            _ => Value::from(text),
        };
        (name.to_owned(), value)
    };
    let from_query = form_urlencoded::parse(query.as_bytes()).map(|(name, text)| member(&name, &text));
    from_query.chain(path.iter().map(|(name, text)| member(name, text))).collect()
}

/// Joins the members into one object. A field may be given several times, but only with one value.
fn merge(input: &MessageDescriptor, members: Vec<(String, Value)>, max_nesting: usize) -> Result<Map<String, Value>> {
    let mut object = Map::new();
    for (name, value) in members {
        let Some(field) = find_field(input, &name) else {
            return Err(Error::invalid(name, format!("is not a field of {}", input.name())));
        };
        if nesting(&value) > max_nesting {
            return Err(Error::invalid(name, format!("is nested deeper than the limit of {max_nesting} levels")));
        }
        if object.get(field.json_name()).is_some_and(|earlier| *earlier != value) {
            return Err(Error::invalid(field.json_name(), "is given twice, with different values"));
        }
        object.insert(field.json_name().to_owned(), value);
    }
    Ok(object)
}

fn find_field(input: &MessageDescriptor, name: &str) -> Option<FieldDescriptor> {
    input.get_field_by_json_name(name).or_else(|| input.get_field_by_name(name))
}

fn to_message(input: &MessageDescriptor, object: Map<String, Value>) -> Result<DynamicMessage> {
    json::to_dynamic(input.clone(), Value::Object(object)).map_err(|error| {
        let path = error.path().to_string();
        let problem = match input.get_field_by_json_name(&path).map(|field| field.kind()) {
            Some(Kind::Int32) => "must be an integer".to_owned(),
            Some(Kind::Enum(values)) => {
                // The first value of an enum stands for "unspecified".
                let names: Vec<String> = values.values().skip(1).map(|value| value.name().to_owned()).collect();
                format!("must be one of {}", names.join(", "))
            }
            _ => error.inner().to_string(),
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
