//! Conversions between proto types and ours that several services need.

use std::sync::Arc;

use jiff::Timestamp;
use prost_types::Struct;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{json, proto};
use crate::{
    error::{Error, Result},
    landscape::{Stale, writer::Write},
    operations::lists::Source,
    resources::{Excerpt, Parsed, Unreadable, View, decode, gardener::Shoot},
    rules::{apply::Difference, attention::Attention},
};

/// A count as responses carry it. Counts are `int32`, because proto3's JSON writes wider integers as strings.
pub fn count(count: impl TryInto<i32>) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

/// The request's field `now`, or the clock's time.
pub fn now(now: Option<prost_types::Timestamp>) -> Result<Timestamp> {
    Ok(timestamp("now", now)?.unwrap_or_else(Timestamp::now))
}

/// The time that the request carries in `field`, if any.
pub fn timestamp(field: &str, time: Option<prost_types::Timestamp>) -> Result<Option<Timestamp>> {
    let Some(prost_types::Timestamp { seconds, nanos }) = time else { return Ok(None) };
    let time = Timestamp::new(seconds, nanos).ok().filter(|time| *time >= Timestamp::UNIX_EPOCH);
    time.map(Some).ok_or_else(|| Error::invalid(field, "must be from 1970 to 9998"))
}

/// When a stale cache last heard from its cluster.
pub fn stale_since(stale: Option<Stale>) -> Option<prost_types::Timestamp> {
    time(stale?.since)
}

impl From<Attention> for proto::Attention {
    fn from(Attention { level, cause, since }: Attention) -> Self {
        Self { level: level.name().into(), cause: cause.into(), since: time(since) }
    }
}

/// A user's text as a row shows it, which is bounded.
pub fn bounded(text: &str) -> String {
    Excerpt::from(text).into()
}

/// One field that `write` changes.
pub fn difference(write: &Write, Difference { path, before, after }: &Difference) -> proto::FieldDifference {
    proto::FieldDifference {
        kind: write.kind.clone(),
        name: write.key.name.clone(),
        path: path.clone(),
        before: before.as_ref().map(ToString::to_string),
        after: after.as_ref().map(ToString::to_string),
    }
}

/// A time as responses carry it. This leaves out Go's zero time and the like, which JSON may be unable to express.
pub fn time(time: Option<Timestamp>) -> Option<prost_types::Timestamp> {
    let time = time.filter(|time| *time >= Timestamp::UNIX_EPOCH)?;
    Some(prost_types::Timestamp { seconds: time.as_second(), nanos: time.subsec_nanosecond() })
}

/// Decodes the request's field `shoot`, which is required.
pub fn shoot(shoot: Option<Struct>) -> Result<Parsed<Shoot>> {
    let shoot = shoot.filter(|shoot| shoot.fields.contains_key("spec"));
    parsed("shoot", shoot.ok_or_else(|| Error::invalid("shoot", "must be a Shoot with a spec"))?)
}

/// Decodes a whole object that the request carries in `field`.
pub fn object<K: View>(field: &str, object: Struct) -> Result<K> {
    decode(of_kind::<K>(field, object)?).map_err(|unreadable| in_field(field, &unreadable))
}

fn parsed<K: View>(field: &str, object: Struct) -> Result<Parsed<K>> {
    Parsed::decode(of_kind::<K>(field, object)?).map_err(|unreadable| in_field(field, &unreadable))
}

fn of_kind<K: View>(field: &str, object: Struct) -> Result<Value> {
    let object = to_json(field, object)?;
    if object.get("kind").is_some_and(|kind| *kind != *K::KIND.name) {
        return Err(Error::invalid(format!("{field}.kind"), format!("must be {}", K::KIND.name)));
    }
    Ok(object.into())
}

fn in_field(field: &str, unreadable: &Unreadable) -> Error {
    unreadable.in_request(format!("{field}.{}", unreadable.field))
}

/// The object that the request carries in `field`, as JSON.
pub fn to_json(field: &str, object: Struct) -> Result<Map<String, Value>> {
    json::from_struct(object).ok_or_else(|| Error::invalid(field, "holds a number that is not finite"))
}

/// A status as a `Struct`, less its conditions, which responses carry in a field of their own.
pub fn status_struct(status: &impl Serialize) -> Struct {
    let Ok(Value::Object(mut status)) = serde_json::to_value(status) else { return Struct::default() };
    status.remove("conditions");
    json::to_struct(status)
}

/// The clusters that a list draws on.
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

/// The objects that are missing from an answer because they cannot be decoded.
pub fn unreadable(objects: &[Arc<Unreadable>]) -> Vec<proto::UnreadableObject> {
    let object = |object: &Arc<Unreadable>| proto::UnreadableObject {
        kind: object.kind.clone(),
        namespace: object.key.namespace.clone(),
        name: object.key.name.clone(),
        problem: object.message(),
    };
    objects.iter().map(object).collect()
}

/// The requests that were sent to a cluster, or in a dry run would be.
pub fn writes(writes: impl IntoIterator<Item = Write>) -> Vec<proto::Write> {
    let convert = |Write { verb, kind, key, part }| proto::Write {
        verb: verb.to_string(),
        kind,
        namespace: key.namespace,
        name: key.name,
        subresource: part.subresource().unwrap_or_default().to_owned(),
    };
    writes.into_iter().map(convert).collect()
}
