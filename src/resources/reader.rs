//! Reads JSON into a type in the way that Go's clients do, and says which field does not fit.
//!
//! serde_json can read a `Value` too, but it does not serve here, for three reasons:
//! - Go writes `null` for unset times and empty lists, so a `null` member must count as absent.
//! - An error must name the field, and must not quote its value, which may be secret.
//! - serde_json with serde_path_to_error compiles several ways to read each struct. This compiles one, and hundreds of
//!   structs are read through it.

use std::fmt;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, Expected, MapAccess, SeqAccess, Unexpected, Visitor,
    value::StrDeserializer,
};
use serde_json::{Value, map};

/// Reads `json` as a `T`. A field of type `Value` gets its JSON as it is, with every `null` in it.
pub fn read<T: DeserializeOwned>(json: &Value) -> Result<T, Mismatch> {
    T::deserialize(Reader(json))
}

/// A field that does not fit its type.
#[derive(Debug, thiserror::Error)]
#[error("at {}, expected {}", self.field(), self.0.expected)]
pub struct Mismatch(Box<Place>);

#[derive(Debug)]
struct Place {
    /// Such as `.spec.workers[0].name`. It grows at the front while the error travels outwards.
    path: String,
    expected: String,
}

impl Mismatch {
    fn expecting(expected: &str) -> Self {
        Self(Box::new(Place { path: String::new(), expected: expected.to_owned() }))
    }

    /// The path of the field, such as `spec.workers[0].name`, or `.` for the object itself.
    pub fn field(&self) -> &str {
        match self.0.path.as_str() {
            "" => ".",
            path => path.strip_prefix('.').unwrap_or(path),
        }
    }

    /// What the field should be, such as "an integer".
    pub fn expected(&self) -> &str {
        &self.0.expected
    }

    fn in_member(mut self, name: &str) -> Self {
        self.0.path.insert_str(0, &format!(".{name}"));
        self
    }

    fn in_item(mut self, index: usize) -> Self {
        self.0.path.insert_str(0, &format!("[{index}]"));
        self
    }

    /// For a type's own complaint. Its text is not kept, since it can quote the value.
    fn malformed(complaint: &str) -> Self {
        let is_about_a_time = complaint.contains("failed to parse") || complaint.contains("failed to find");
        Self::expecting(if is_about_a_time { "a time such as 2030-01-31T12:00:00Z" } else { "another format" })
    }
}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(complaint: T) -> Self {
        Self::malformed(&complaint.to_string())
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match expected.to_string().as_str() {
            "i32" | "i64" => Self::expecting("an integer"),
            other => Self::expecting(other),
        }
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }
}

fn wrong_type(expected: &dyn Expected) -> Mismatch {
    de::Error::invalid_type(Unexpected::Unit, expected)
}

#[derive(Clone, Copy)]
struct Reader<'de>(&'de Value);

/// Implements several of [`Deserializer`]'s methods by one other.
macro_rules! forward {
    ($target:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Number(_) => self.deserialize_f64(visitor),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(members) => visitor.visit_map(Members::new(members, Nulls::Keep)),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match (self.0.as_u64(), self.0.as_i64(), self.0.as_f64()) {
            (Some(number), ..) => visitor.visit_u64(number),
            (_, Some(number), _) => visitor.visit_i64(number),
            (.., Some(number)) => visitor.visit_f64(number),
            _ => Err(wrong_type(&visitor)),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::String(text) => visitor.visit_str(text),
            _ => Err(wrong_type(&visitor)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::Array(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            _ => Err(wrong_type(&visitor)),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::Object(members) => visitor.visit_map(Members::new(members, Nulls::Skip)),
            _ => Err(wrong_type(&visitor)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::Object(members) => visitor.visit_map(Members::new(members, Nulls::Skip)),
            _ => Err(Mismatch::expecting("an object")),
        }
    }

    /// Kubernetes' enums are all strings.
    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::String(name) => visitor.visit_enum(StrDeserializer::new(name)),
            _ => Err(Mismatch::expecting("a string")),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_unit()
    }

    forward!(deserialize_f64: deserialize_f32 deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    forward!(deserialize_f64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    forward!(deserialize_str: deserialize_char deserialize_string deserialize_identifier);
    serde::forward_to_deserialize_any! { bool bytes byte_buf unit unit_struct tuple tuple_struct }
}

#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    Keep,
    Skip,
}

/// The members of an object, one after the other.
struct Members<'de> {
    unread: map::Iter<'de>,
    nulls: Nulls,
    /// The member whose name was read last.
    current: (&'de str, &'de Value),
}

impl<'de> Members<'de> {
    fn new(members: &'de map::Map<String, Value>, nulls: Nulls) -> Self {
        Self { unread: members.iter(), nulls, current: ("", &Value::Null) }
    }

    fn next_name(&mut self) -> Option<&'de str> {
        let (name, value) = self.unread.find(|(_, value)| self.nulls == Nulls::Keep || !value.is_null())?;
        self.current = (name, value);
        Some(name)
    }
}

impl<'de> MapAccess<'de> for Members<'de> {
    type Error = Mismatch;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Mismatch> {
        let Some(name) = self.next_name() else { return Ok(None) };
        Ok(Some(seed.deserialize(StrDeserializer::<Mismatch>::new(name))?))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Mismatch> {
        let (name, value) = self.current;
        // `map_err` would be compiled again for each type of field.
        match seed.deserialize(Reader(value)) {
            Err(mismatch) => Err(mismatch.in_member(name)),
            read => read,
        }
    }
}

/// The items of a list, one after the other.
struct Items<'de>(std::iter::Enumerate<std::slice::Iter<'de, Value>>);

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Mismatch;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Mismatch> {
        let Some((index, item)) = self.0.next() else { return Ok(None) };
        match seed.deserialize(Reader(item)) {
            Ok(item) => Ok(Some(item)),
            Err(mismatch) => Err(mismatch.in_item(index)),
        }
    }

    /// With it, a cached list takes no more memory than its items.
    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Pod;
    use serde_json::json;

    use super::*;

    #[test]
    fn it_reads_what_serde_json_does_and_takes_null_for_absent() {
        let probe = json!({"httpGet": {"port": "https"}, "tcpSocket": {"port": 443}});
        let container =
            json!({"name": "a", "tty": true, "livenessProbe": probe, "resources": {"limits": {"cpu": "1"}}});
        let pod = json!({
            "metadata": {"labels": {"a": "b"}, "generation": -1, "deletionTimestamp": "2030-01-31T12:00:00Z"},
            "spec": {"containers": [container], "future": {"a": [1]}},
        });
        assert_eq!(read::<Pod>(&pod).unwrap(), serde_json::from_value(pod).unwrap());

        let unset = json!({"metadata": {"labels": {"a": null}, "creationTimestamp": null}, "spec": null});
        assert_eq!(read::<Pod>(&unset).unwrap(), read(&json!({"metadata": {"labels": {}}})).unwrap());
    }

    #[test]
    fn open_json_is_carried_as_it_is() {
        let open = json!({"a": null, "b": [null, {"c": null}], "numbers": [u64::MAX, i64::MIN, 0.5, 1.0]});
        assert_eq!(read::<Value>(&open).unwrap(), open);
    }

    #[test]
    fn a_mismatch_names_the_field_and_never_the_value() {
        let in_container = |fields: Value| json!({"spec": {"containers": [{"name": "a"}, fields]}});
        for (pod, expected) in [
            (json!("private"), "at ., expected an object"),
            (json!({"spec": ["private"]}), "at spec, expected an object"),
            (json!({"spec": {"priority": "private"}}), "at spec.priority, expected an integer"),
            (json!({"spec": {"priority": i64::MAX}}), "at spec.priority, expected an integer"),
            (json!({"spec": {"priority": 0.5}}), "at spec.priority, expected an integer"),
            (json!({"metadata": {"labels": {"a": 1}}}), "at metadata.labels.a, expected a string"),
            (in_container(json!({"tty": "private"})), "at spec.containers[1].tty, expected a boolean"),
            (in_container(json!({"args": "private"})), "at spec.containers[1].args, expected a sequence"),
            (
                json!({"metadata": {"deletionTimestamp": "private"}}),
                "at metadata.deletionTimestamp, expected a time such as 2030-01-31T12:00:00Z",
            ),
        ] {
            assert_eq!(read::<Pod>(&pod).unwrap_err().to_string(), expected);
        }
    }
}
