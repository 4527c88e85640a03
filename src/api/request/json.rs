//! Reads a REST request: proto3's JSON in the body, and further fields in the URL.

use std::{collections::BTreeMap, fmt};

use prost::Message;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value, value::RawValue};

use super::fields::{VALUES_PER_OBJECT, holds_objects, is_simple};
use crate::{
    api::json,
    error::{Error, Result},
};

/// No request has nearly as many fields.
const MAX_MEMBERS: usize = 100;

/// Fields of a request, each with its JSON text.
pub struct Fields(Vec<(FieldDescriptor, String)>);

/// Splits a request into its decoded simple fields, and the others.
pub fn open(
    input: &MessageDescriptor,
    url_fields: &[(String, String)],
    body: &[u8],
) -> Result<(DynamicMessage, Fields)> {
    let mut given = Given { input, by_number: BTreeMap::new() };
    for (name, text) in body_members(body)? {
        given.add(&name, &|_| text.get().to_owned())?;
    }
    // Path and query join the body as members, so that `?dryRun=true` on a write is never ignored.
    for (name, text) in url_fields {
        given.add(name, &|field| url_value(field, text))?;
    }
    let mut simple = Map::new();
    let mut others = Vec::new();
    for (field, text) in given.by_number.into_values() {
        if is_simple(&field) {
            simple.insert(field.json_name().to_owned(), simple_value(&field, &text)?);
        } else {
            others.push((field, text));
        }
    }
    Ok((to_message(input, simple)?, Fields(others)))
}

/// The fields that a request has given so far.
struct Given<'a> {
    input: &'a MessageDescriptor,
    by_number: BTreeMap<u32, (FieldDescriptor, String)>,
}

impl Given<'_> {
    /// A field may be given several times, but only with one value.
    fn add(&mut self, name: &str, to_json: &dyn Fn(&FieldDescriptor) -> String) -> Result<()> {
        let field = self.input.get_field_by_json_name(name).or_else(|| self.input.get_field_by_name(name));
        let field = field.ok_or_else(|| Error::invalid(name, format!("is not a field of {}", self.input.name())))?;
        let text = to_json(&field);
        if let Some((_, earlier)) = self.by_number.get(&field.number())
            && *earlier != text
            && !(is_simple(&field) && simple_value(&field, earlier)? == simple_value(&field, &text)?)
        {
            return Err(Error::invalid(field.json_name(), "is given twice, with different values"));
        }
        self.by_number.insert(field.number(), (field, text));
        Ok(())
    }
}

/// A URL holds only text. proto3's JSON takes text for every simple type but `bool`.
fn url_value(field: &FieldDescriptor, text: &str) -> String {
    match text.parse::<bool>() {
        Ok(flag) if field.kind() == Kind::Bool => flag.to_string(),
        _ => Value::from(text).to_string(),
    }
}

/// A list or an object does not fit a simple field whatever it holds, so its content is not read.
fn simple_value(field: &FieldDescriptor, text: &str) -> Result<Value> {
    match text.as_bytes().first() {
        Some(b'[') => Ok(Value::Array(Vec::new())),
        Some(b'{') => Ok(Value::Object(Map::new())),
        _ => parse(field, text),
    }
}

fn parse(field: &FieldDescriptor, text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(|error| Error::invalid(field.json_name(), error.to_string()))
}

impl Fields {
    /// Their size as they were sent.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, text)| text.len()).sum()
    }

    /// Counts the objects, their members and the items of lists. It stops soon after `most`.
    pub fn count_values(&self, most: usize, deepest: usize) -> Result<usize> {
        let mut count = 0;
        for (field, text) in &self.0 {
            let counter = Counter { count: &mut count, most, depth: 0, deepest };
            match counter.deserialize(&mut serde_json::Deserializer::from_str(text)) {
                Ok(()) => {}
                Err(_) if count > most => break,
                // The text has been read as JSON before, so this is the counter's own error.
                Err(error) if error.is_data() => {
                    let problem = format!("is nested deeper than the limit of {deepest} levels");
                    return Err(Error::invalid(field.json_name(), problem));
                }
                Err(error) => return Err(Error::invalid(field.json_name(), error.to_string())),
            }
        }
        Ok(count)
    }

    /// Decodes the fields, and encodes them as protobuf.
    pub fn into_protobuf(self) -> Result<Vec<u8>> {
        let mut encoded = Vec::new();
        for (field, text) in self.0 {
            let value = parse(&field, &text)?;
            drop(text);
            if holds_objects(&field) {
                encode_objects(&field, value, &mut encoded)?;
            } else {
                let member = Map::from_iter([(field.json_name().to_owned(), value)]);
                encoded.extend(to_message(field.parent_message(), member)?.encode_to_vec());
            }
        }
        Ok(encoded)
    }
}

/// Encodes whole objects without the descriptors, which would take ten times the memory.
fn encode_objects(field: &FieldDescriptor, value: Value, encoded: &mut Vec<u8>) -> Result<()> {
    let objects = match value {
        Value::Null => Vec::new(),
        Value::Array(items) if field.is_list() => items,
        _ if field.is_list() => return Err(Error::invalid(field.json_name(), "must be a list of objects")),
        single => vec![single],
    };
    for (index, object) in objects.into_iter().enumerate() {
        let Value::Object(members) = object else {
            let index = if field.is_list() { format!("[{index}]") } else { String::new() };
            return Err(Error::invalid(format!("{}{index}", field.json_name()), "must be an object"));
        };
        prost::encoding::message::encode(field.number(), &json::to_struct(members), encoded);
    }
    Ok(())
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

fn body_members(body: &[u8]) -> Result<Vec<(String, &RawValue)>> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    if body.is_empty() {
        return Ok(Vec::new());
    }
    match serde_json::from_slice(body) {
        Ok(Members(members)) => Ok(members),
        Err(error) => Err(Error::invalid("body", format!("must be one JSON object: {error}"))),
    }
}

/// The members of a JSON object, repeats included. A map would let the last one win.
#[derive(Default)]
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(member) = object.next_entry()? {
            if self.0.len() == MAX_MEMBERS {
                return Err(de::Error::custom(format!("it has more than {MAX_MEMBERS} members")));
            }
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Counts the values within one JSON value, and keeps none of them.
struct Counter<'a> {
    count: &'a mut usize,
    most: usize,
    /// How many lists and objects are around the value.
    depth: usize,
    deepest: usize,
}

impl Counter<'_> {
    /// The counter for a value within this one.
    fn inner(&mut self) -> Counter<'_> {
        Counter { count: self.count, most: self.most, depth: self.depth + 1, deepest: self.deepest }
    }

    fn check_depth<E: de::Error>(&self) -> Result<(), E> {
        if self.depth >= self.deepest { Err(E::custom("is nested too deeply")) } else { Ok(()) }
    }

    fn add<E: de::Error>(&mut self, values: usize) -> Result<(), E> {
        *self.count += values;
        if *self.count > self.most { Err(E::custom("has too many values")) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! ignore_scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, _: $type) -> Result<(), E> {
            Ok(())
        })*
    };
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    ignore_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.check_depth()?;
        while items.next_element_seed(self.inner())?.is_some() {
            self.add(1)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        self.check_depth()?;
        let mut for_the_object = VALUES_PER_OBJECT;
        while members.next_key::<IgnoredAny>()?.is_some() {
            members.next_value_seed(self.inner())?;
            self.add(1 + std::mem::take(&mut for_the_object))?;
        }
        Ok(())
    }
}
