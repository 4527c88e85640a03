//! Parses JSON of any depth, for a view.
//!
//! Kubernetes stores deeper nesting than serde_json parses, and a tenant chooses it freely in a
//! `providerConfig`. One such Shoot must not make the list of all Shoots unreadable.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};

/// Far more than any view reads.
const LEVELS: u8 = 100;

/// Whatever lies deeper, and `metadata.managedFields`, becomes `null`, so the result must never be written back.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    Levels(LEVELS).deserialize(&mut serde_json::Deserializer::from_str(text))
}

#[derive(Clone, Copy)]
struct Levels(u8);

impl<'de> DeserializeSeed<'de> for Levels {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.0.checked_sub(1) {
            Some(left) => deserializer.deserialize_any(Self(left)),
            // Skipping works at any depth.
            None => IgnoredAny::deserialize(deserializer).map(|_| Value::Null),
        }
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Levels {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(name) = entries.next_key::<String>()? {
            // Nearly half of a Shoot's bytes, which no view reads.
            let is_unread = self.0 == LEVELS - 2 && name == "managedFields";
            members.insert(name, entries.next_value_seed(if is_unread { Self(0) } else { self })?);
        }
        Ok(members.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_lies_too_deep_is_lost() {
        let plain = r#"{"a": [1, -2, 0.5, true, null, "\n", {}]}"#;
        assert_eq!(parse(plain).unwrap(), serde_json::from_str::<Value>(plain).unwrap());
        let managed = parse(r#"{"metadata": {"managedFields": [1], "labels": {"managedFields": "a"}}}"#).unwrap();
        assert_eq!(managed["metadata"].to_string(), r#"{"labels":{"managedFields":"a"},"managedFields":null}"#);
        let deep = format!(r#"{{"deep": {}1{}, "kept": 1}}"#, r#"[{"a":"#.repeat(10_000), "}]".repeat(10_000));
        assert_eq!(parse(&deep).unwrap()["kept"], 1);
    }
}
