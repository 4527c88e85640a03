//! Writes the services' answers as proto3's JSON, with the serde derives that `build.rs` adds.
//!
//! Going through the descriptors gives the same, but takes two thirds of the time of a list.

use bytes::{Buf, Bytes};
use prost::Message;
use prost_reflect::MethodDescriptor;
use prost_types::{Struct, Timestamp};
use serde::{Serialize, Serializer};
use tonic::{
    Status,
    codec::{DecodeBuf, Decoder},
};

use super::{convert, proto};
use crate::error::{Error, Result};

type Writer = fn(Bytes) -> Result<Vec<u8>, Status>;

/// By the full name of each RPC.
const WRITERS: &[(&str, Writer)] = include!(concat!(env!("OUT_DIR"), "/writers.rs"));

/// Turns each answer of one RPC into a line of JSON, with zeros and empty lists.
#[derive(Clone, Copy, Debug)]
pub struct AsJson(Writer);

impl AsJson {
    pub fn of(rpc: &MethodDescriptor) -> Result<Self> {
        let writer = WRITERS.iter().find(|(name, _)| *name == rpc.full_name()).map(|(_, writer)| Self(*writer));
        writer.ok_or_else(|| Error::Internal(format!("the build has left out {}", rpc.name())))
    }
}

impl Decoder for AsJson {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf) -> Result<Option<Vec<u8>>, Status> {
        self.0(buffer.copy_to_bytes(buffer.remaining())).map(Some)
    }
}

fn write<M: Message + Default + Serialize>(encoded: Bytes) -> Result<Vec<u8>, Status> {
    let answer =
        M::decode(encoded).map_err(|error| Status::internal(format!("cannot decode the response: {error}")))?;
    serde_json::to_vec(&answer).map_err(|error| Status::internal(format!("cannot encode the response: {error}")))
}

pub fn name<E: TryFrom<i32> + Serialize, S: Serializer>(field: &impl Field<i32>, out: S) -> Result<S::Ok, S::Error> {
    field.map(|number| E::try_from(*number).ok()).serialize(out)
}

pub fn time<S: Serializer>(field: &impl Field<Timestamp>, out: S) -> Result<S::Ok, S::Error> {
    field.map(Timestamp::to_string).serialize(out)
}

pub fn object<S: Serializer>(field: &impl Field<Struct>, out: S) -> Result<S::Ok, S::Error> {
    field.map(|object| convert::to_json("answer", object.clone()).ok()).serialize(out)
}

/// A plain, an optional or a repeated `T`.
pub trait Field<T> {
    fn map<U: Serialize>(&self, convert: fn(&T) -> U) -> impl Serialize;
}

impl<T> Field<T> for T {
    fn map<U: Serialize>(&self, convert: fn(&T) -> U) -> impl Serialize {
        convert(self)
    }
}

impl<T> Field<T> for Option<T> {
    fn map<U: Serialize>(&self, convert: fn(&T) -> U) -> impl Serialize {
        self.as_ref().map(convert)
    }
}

impl<T> Field<T> for Vec<T> {
    fn map<U: Serialize>(&self, convert: fn(&T) -> U) -> impl Serialize {
        self.iter().map(convert).collect::<Vec<_>>()
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor};
    use serde_json::{Value, json};

    use super::*;
    use crate::api::{catalog::Catalog, codec};

    #[test]
    fn every_answer_is_written_as_its_descriptor_says() {
        let (mut rng, parse) = (Rng::with_seed(1), |json: Vec<u8>| serde_json::from_slice::<Value>(&json).unwrap());
        for rpc in Catalog::load().unwrap().operations.iter().map(|operation| &operation.rpc) {
            for depth in (0..6).cycle().take(24) {
                let answer =
                    DynamicMessage::deserialize(rpc.output(), message(&rpc.output(), depth, &mut rng)).unwrap();
                let written = AsJson::of(rpc).unwrap().0(answer.encode_to_vec().into()).unwrap();
                assert_eq!(parse(written), parse(codec::to_json(&answer).unwrap()), "{}", rpc.name());
            }
        }
    }

    fn message(of: &MessageDescriptor, depth: usize, rng: &mut Rng) -> Value {
        let fields: Vec<_> = of.fields().filter(|_| depth > 0 && rng.u8(..4) > 0).collect();
        fields.iter().map(|it| (it.json_name(), field(it, depth - 1, rng))).collect()
    }

    fn field(of: &FieldDescriptor, depth: usize, rng: &mut Rng) -> Value {
        let one = match of.kind() {
            Kind::Message(entry) if of.is_map() => json!({"key": field(&entry.map_entry_value_field(), depth, rng)}),
            Kind::Message(it) if it.name() == "Timestamp" => {
                json!(rng.choice(["1970-01-01T00:00:00Z", "2027-01-31T12:00:00.120Z"]))
            }
            Kind::Message(it) if it.name() == "Struct" => json!({"all": [3, -0.5, null, "a", {"b": true}]}),
            Kind::Message(it) => message(&it, depth, rng),
            Kind::Enum(it) => json!(rng.choice(it.values().collect::<Vec<_>>()).unwrap().name()),
            Kind::Bool => json!(rng.bool()),
            Kind::String => json!(rng.choice(["", "a \"b\"\n"])),
            Kind::Bytes => json!("Ynl0ZXM="),
            _ => json!(rng.u8(..3)),
        };
        if of.is_list() { json!([one]) } else { one }
    }
}
