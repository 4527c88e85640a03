//! An object as a cluster has sent it, before it is read as a view.

use serde::Deserialize;
use serde_json::Value;

use super::{Key, Unreadable, View, decode, json, shallow};

/// An object that is parsed, but has no type yet. Parsing one cannot fail, so one bad object stops no list or watch.
///
/// It is not `Debug`, because it may hold secrets.
pub struct Raw {
    pub key: Key,
    /// Empty if the object has none.
    pub resource_version: String,
    /// `None` if it holds a value that serde_json refuses, such as a number of 400 digits.
    json: Option<Value>,
}

/// All that is read of an object that cannot be parsed whole.
#[derive(Default, Deserialize)]
struct Head {
    metadata: Identity,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Identity {
    namespace: String,
    name: String,
    resource_version: String,
}

impl Raw {
    /// Parses an object's JSON.
    pub fn parse(text: &str) -> Self {
        let Ok(object) = shallow::parse(text) else {
            let Head { metadata } = serde_json::from_str(text).unwrap_or_default();
            let Identity { namespace, name, resource_version } = metadata;
            return Self { key: Key::new(namespace, name), resource_version, json: None };
        };
        let version = json::metadata(&object, "resourceVersion").and_then(Value::as_str).unwrap_or_default();
        Self { key: json::key(&object), resource_version: version.to_owned(), json: Some(object) }
    }

    /// Reads the object as the view `K`.
    pub fn decode<K: View>(self) -> Result<K, Unreadable> {
        decode(self.json.ok_or_else(|| Unreadable::new::<K>(self.key, "one of its values", "valid JSON"))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::gardener::Shoot;

    #[test]
    fn an_object_is_known_by_name_and_version_whether_or_not_it_can_be_parsed() {
        for (value, is_readable) in [("1", true), ("1e999", false), (r#""\ud800""#, false)] {
            let metadata = r#"{"namespace": "a", "name": "b", "resourceVersion": "7"}"#;
            let raw = Raw::parse(&format!(r#"{{"other": {value}, "metadata": {metadata}}}"#));
            assert_eq!((&raw.key, raw.resource_version.as_str()), (&Key::new("a", "b"), "7"));
            assert_eq!(raw.decode::<Shoot>().is_ok(), is_readable, "{value}");
        }
    }
}
