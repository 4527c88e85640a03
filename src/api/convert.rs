//! Conversions between proto types and ours that several services need.

use std::sync::Arc;

use jiff::Timestamp;
use prost_types::{ListValue, Struct, value::Kind};
use serde::Serialize;
use serde_json::{Map, Number, Value};

use super::proto;
use crate::{
    error::{Error, Result},
    landscape::{Stale, writer::Write},
    operations::lists::Source,
    resources::{Object, Unreadable, Whole, gardener::Shoot},
    rules::overlay::Difference,
};

/// Counts are `int32`, because proto3's JSON writes wider integers as strings.
pub fn count(count: impl TryInto<i32>) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

/// The request's field `now`, or the clock's time.
pub fn now(now: Option<prost_types::Timestamp>) -> Result<Timestamp> {
    Ok(timestamp("now", now)?.unwrap_or_else(Timestamp::now))
}

pub fn timestamp(field: &str, time: Option<prost_types::Timestamp>) -> Result<Option<Timestamp>> {
    let Some(prost_types::Timestamp { seconds, nanos }) = time else { return Ok(None) };
    let time = Timestamp::new(seconds, nanos).ok().filter(|time| *time >= Timestamp::UNIX_EPOCH);
    time.map(Some).ok_or_else(|| Error::invalid(field, "must be from 1970 to 9998"))
}

pub fn stale_since(stale: Option<Stale>) -> Option<prost_types::Timestamp> {
    time(stale?.since)
}

pub fn difference(write: &Write, Difference { path, before, after }: &Difference) -> proto::FieldDifference {
    let [before, after] = [before, after].map(|side| side.as_ref().map(ToString::to_string));
    proto::FieldDifference { kind: write.kind.clone(), name: write.key.name.clone(), path: path.clone(), before, after }
}

/// Leaves out Go's zero time and the like, which JSON may be unable to express.
pub fn time(time: Option<Timestamp>) -> Option<prost_types::Timestamp> {
    let time = time.filter(|time| *time >= Timestamp::UNIX_EPOCH)?;
    Some(prost_types::Timestamp { seconds: time.as_second(), nanos: time.subsec_nanosecond() })
}

/// Decodes the request's field `shoot`, which is required.
pub fn shoot(shoot: Option<Struct>) -> Result<Whole<Shoot>> {
    let shoot = shoot.filter(|shoot| shoot.fields.contains_key("spec"));
    whole("shoot", shoot.ok_or_else(|| Error::invalid("shoot", "must be a Shoot with a spec"))?)
}

/// Decodes a whole object that the request carries in `field`.
pub fn object<K: Object>(field: &str, object: Struct) -> Result<K> {
    Ok(whole(field, object)?.view)
}

fn whole<K: Object>(field: &str, object: Struct) -> Result<Whole<K>> {
    let object = to_json(field, object)?;
    if object.get("kind").is_some_and(|kind| *kind != *K::KIND.name) {
        return Err(Error::invalid(format!("{field}.kind"), format!("must be {}", K::KIND.name)));
    }
    Whole::decode(object.into()).map_err(|unreadable| unreadable.in_request(format!("{field}.{}", unreadable.field)))
}

pub fn to_json(field: &str, object: Struct) -> Result<Map<String, Value>> {
    fn value(proto: prost_types::Value) -> Option<Value> {
        Some(match proto.kind {
            None | Some(Kind::NullValue(_)) => Value::Null,
            Some(Kind::BoolValue(flag)) => flag.into(),
            Some(Kind::StringValue(text)) => text.into(),
            // A `Struct` holds `3` as `3.0`, which is no integer to serde or to Kubernetes.
            Some(Kind::NumberValue(number)) => number.to_string().parse::<Number>().ok()?.into(),
            Some(Kind::ListValue(list)) => list.values.into_iter().map(value).collect::<Option<_>>()?,
            Some(Kind::StructValue(object)) => members(object)?.into(),
        })
    }
    fn members(object: Struct) -> Option<Map<String, Value>> {
        object.fields.into_iter().map(|(name, member)| Some((name, value(member)?))).collect()
    }
    members(object).ok_or_else(|| Error::invalid(field, "holds a number that is not finite"))
}

/// A status as a `Struct`, less its conditions, which responses carry in a field of their own.
pub fn status_struct(status: &impl Serialize) -> Struct {
    fn value(json: Value) -> prost_types::Value {
        let kind = match json {
            Value::Null => Kind::NullValue(0),
            Value::Bool(flag) => Kind::BoolValue(flag),
            Value::String(text) => Kind::StringValue(text),
            Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or_default()),
            Value::Array(items) => Kind::ListValue(ListValue { values: items.into_iter().map(value).collect() }),
            Value::Object(object) => Kind::StructValue(members(object)),
        };
        prost_types::Value { kind: Some(kind) }
    }
    fn members(object: Map<String, Value>) -> Struct {
        Struct { fields: object.into_iter().map(|(name, member)| (name, value(member))).collect() }
    }
    let Ok(Value::Object(mut status)) = serde_json::to_value(status) else { return Struct::default() };
    status.remove("conditions");
    members(status)
}

pub fn sources(sources: Vec<Source>) -> Vec<proto::Source> {
    let source = |Source { name, stale, served, problem, stale_since }| proto::Source {
        name,
        stale,
        served,
        problem: problem.unwrap_or_default(),
        stale_since: time(stale_since),
    };
    sources.into_iter().map(source).collect()
}

pub fn unreadable(objects: &[Arc<Unreadable>]) -> Vec<proto::UnreadableObject> {
    let object = |object: &Arc<Unreadable>| proto::UnreadableObject {
        kind: object.kind.clone(),
        namespace: object.key.namespace.clone(),
        name: object.key.name.clone(),
        problem: object.message(),
    };
    objects.iter().map(object).collect()
}

pub fn writes(writes: impl IntoIterator<Item = Write>) -> Vec<proto::Write> {
    let convert = |Write { verb, kind, key, part }| proto::Write {
        verb: verb.to_owned(),
        kind,
        namespace: key.namespace,
        name: key.name,
        subresource: part.subresource().unwrap_or_default().to_owned(),
    };
    writes.into_iter().map(convert).collect()
}
