//! Where proto3's JSON differs from what serde would write: enums, times and `Struct`s.
//!
//! `build.rs` derives `Serialize` for every response, and names these functions for the fields that need them. Going
//! through the descriptors gives the same JSON, but takes two thirds of the time of a list.

use prost_reflect::{DynamicMessage, MessageDescriptor, SerializeOptions};
use prost_types::{ListValue, Struct, Timestamp, value::Kind};
use serde::{Serialize, Serializer};
use serde_json::{Map, Number, Value, ser::Formatter};

/// Writes an enum by its name, or by its number if this release does not know it.
pub fn enum_name<E, S>(field: &impl Field<i32>, out: S) -> Result<S::Ok, S::Error>
where
    E: TryFrom<i32> + Serialize,
    S: Serializer,
{
    field.map(|number| E::try_from(*number).map_or(EnumValue::Unknown(*number), EnumValue::Known)).serialize(out)
}

#[derive(Serialize)]
#[serde(untagged)]
enum EnumValue<E> {
    Known(E),
    Unknown(i32),
}

/// Writes a time in RFC 3339.
pub fn time<S: Serializer>(field: &impl Field<Timestamp>, out: S) -> Result<S::Ok, S::Error> {
    field.map(Timestamp::to_string).serialize(out)
}

/// Writes a `Struct` as the object that it stands for.
pub fn object<S: Serializer>(field: &impl Field<Struct>, out: S) -> Result<S::Ok, S::Error> {
    field.map(|object| from_struct(object.clone())).serialize(out)
}

/// A plain, an optional or a repeated `T`.
pub trait Field<T> {
    /// Converts each `T` and keeps the field's shape.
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

/// The object that a `Struct` stands for, unless it holds a number that is not finite.
pub fn from_struct(object: Struct) -> Option<Map<String, Value>> {
    let mut members = Map::new();
    for (name, member) in object.fields {
        members.insert(name, from_value(member)?);
    }
    Some(members)
}

fn from_value(value: prost_types::Value) -> Option<Value> {
    Some(match value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => flag.into(),
        Some(Kind::StringValue(text)) => text.into(),
        // A `Struct` holds `3` as `3.0`, which is no integer to serde or to Kubernetes.
        Some(Kind::NumberValue(number)) => number.to_string().parse::<Number>().ok()?.into(),
        Some(Kind::ListValue(list)) => list.values.into_iter().map(from_value).collect::<Option<_>>()?,
        Some(Kind::StructValue(object)) => from_struct(object)?.into(),
    })
}

/// A JSON object as a `Struct`.
pub fn to_struct(members: Map<String, Value>) -> Struct {
    let mut object = Struct::default();
    for (name, member) in members {
        object.fields.insert(name, to_value(member));
    }
    object
}

fn to_value(value: Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(flag),
        Value::String(text) => Kind::StringValue(text),
        Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or_default()),
        Value::Array(items) => Kind::ListValue(ListValue { values: items.into_iter().map(to_value).collect() }),
        Value::Object(members) => Kind::StructValue(to_struct(members)),
    };
    prost_types::Value { kind: Some(kind) }
}

/// Reads a message whose type is known only at run time. The error says where in `json` it arose.
pub fn to_dynamic(
    descriptor: MessageDescriptor,
    json: Value,
) -> Result<DynamicMessage, serde_path_to_error::Error<serde_json::Error>> {
    let mut track = serde_path_to_error::Track::new();
    DynamicMessage::deserialize(descriptor, serde_path_to_error::Deserializer::new(json, &mut track))
        .map_err(|error| serde_path_to_error::Error::new(track.path(), error))
}

/// Writes a message whose type is known only at run time, with zeros and empty lists as a typed one has them.
pub fn from_dynamic(message: &DynamicMessage) -> serde_json::Result<Value> {
    let mut json = Vec::new();
    let mut serializer = serde_json::Serializer::with_formatter(&mut json, WholeNumbers);
    message.serialize_with_options(&mut serializer, &SerializeOptions::new().skip_default_fields(false))?;
    serde_json::from_slice(&json)
}

/// A `Struct` holds every number as a double. This writes `3` where serde_json would write `3.0`.
struct WholeNumbers;

impl Formatter for WholeNumbers {
    fn write_f64<W: std::io::Write + ?Sized>(&mut self, writer: &mut W, value: f64) -> std::io::Result<()> {
        write!(writer, "{value}")
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use prost::Message;
    use prost_reflect::{FieldDescriptor, Kind};
    use serde_json::json;

    use super::*;
    use crate::api::{catalog::Catalog, proto};

    #[test]
    fn every_answer_is_written_as_its_descriptor_says() {
        let mut rng = Rng::with_seed(1);
        for operation in Catalog::load().unwrap().operations {
            let output = operation.rpc.output();
            for depth in (0..6).cycle().take(24) {
                let answer = to_dynamic(output.clone(), random_message(&output, depth, &mut rng)).unwrap();
                let typed = proto::decode_response(&operation.grpc_path, &answer.encode_to_vec()).unwrap();
                let written: Value = serde_json::from_str(&typed.to_json().unwrap()).unwrap();
                assert_eq!(written, from_dynamic(&answer).unwrap(), "{}", operation.rpc.name());
            }
        }
    }

    #[test]
    fn an_enum_value_of_a_later_release_is_written_as_its_number() {
        let controller = proto::Controller { state: 99, ..Default::default() };
        assert_eq!(serde_json::to_value(controller).unwrap()["state"], 99);
    }

    fn random_message(of: &MessageDescriptor, depth: usize, rng: &mut Rng) -> Value {
        let fields: Vec<_> = of.fields().filter(|_| depth > 0 && rng.u8(..4) > 0).collect();
        fields.iter().map(|it| (it.json_name(), random_field(it, depth - 1, rng))).collect()
    }

    fn random_field(of: &FieldDescriptor, depth: usize, rng: &mut Rng) -> Value {
        let one = match of.kind() {
            Kind::Message(entry) if of.is_map() => {
                json!({"key": random_field(&entry.map_entry_value_field(), depth, rng)})
            }
            Kind::Message(it) if it.name() == "Timestamp" => {
                json!(rng.choice(["1970-01-01T00:00:00Z", "2027-01-31T12:00:00.120Z"]))
            }
            Kind::Message(it) if it.name() == "Struct" => json!({"all": [3, -0.5, null, "a", {"b": true}]}),
            Kind::Message(it) => random_message(&it, depth, rng),
            Kind::Enum(it) => json!(rng.choice(it.values().collect::<Vec<_>>()).unwrap().name()),
            Kind::Bool => json!(rng.bool()),
            Kind::String => json!(rng.choice(["", "a \"b\"\n"])),
            Kind::Bytes => json!("Ynl0ZXM="),
            _ => json!(rng.u8(..3)),
        };
        if of.is_list() { json!([one]) } else { one }
    }
}
