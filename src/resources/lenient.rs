//! Reads fields that only reports need.
//!
//! A garden of CRDs accepts any value in them. A wrong one must not make the whole object unreadable, because that
//! would stop its controllers too.

use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;

/// For `deserialize_with`: the field's value, or the default if that has the wrong type.
pub fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(deserializer)?).unwrap_or_default())
}

/// How many entries a list or a map has, up to 255. The entries are not kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub struct Length(pub u8);

impl From<Value> for Length {
    fn from(value: Value) -> Self {
        let length = match value {
            Value::Array(items) => items.len(),
            Value::Object(members) => members.len(),
            _ => 0,
        };
        Self(length.try_into().unwrap_or(u8::MAX))
    }
}

/// A list of names, such as those of zones, in one allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub struct Names(Box<str>);

impl Names {
    /// Each name, in their order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('\n')
    }
}

impl From<Value> for Names {
    fn from(value: Value) -> Self {
        let names: Vec<&str> = value.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        Self(names.join("\n").into())
    }
}
