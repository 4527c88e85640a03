//! Helpers for the JSON of objects of any kind: their metadata, and merge patches between them.
//!
//! Any other field is read through a type, either a cache's view or one in [`super::full`].

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::Key;

/// A field of an object's `metadata`, unless it is absent or `null`.
pub(super) fn metadata<'a>(object: &'a Value, field: &str) -> Option<&'a Value> {
    object.get("metadata")?.get(field).filter(|value| !value.is_null())
}

/// The object's namespace and name. Each is empty if the object has none.
pub fn key(object: &Value) -> Key {
    let text = |field| metadata(object, field).and_then(Value::as_str).unwrap_or_default();
    Key::new(text("namespace"), text("name"))
}

/// The value of one of the object's annotations, or `""`.
pub fn annotation<'a>(object: &'a Value, name: &str) -> &'a str {
    metadata(object, "annotations").and_then(|all| all.get(name)?.as_str()).unwrap_or_default()
}

/// The value of one of the object's labels, or `""`.
pub fn label<'a>(object: &'a Value, name: &str) -> &'a str {
    metadata(object, "labels").and_then(|all| all.get(name)?.as_str()).unwrap_or_default()
}

/// Whether the object's deletion has begun.
pub fn is_deleting(object: &Value) -> bool {
    metadata(object, "deletionTimestamp").is_some()
}

/// A value as JSON, with `null` for each field that is `None`.
#[expect(clippy::expect_used, reason = "only a map whose keys are not text fails, and no Kubernetes object has one")]
pub fn to_value(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).expect("a Kubernetes object is JSON")
}

/// The size in bytes, as compact JSON.
pub fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// `object` with this member, in place of any that it has. Unlike a merge patch, this keeps each `null` in `member`.
pub fn with(mut object: Value, name: &str, member: Value) -> Value {
    if let Value::Object(members) = &mut object {
        members.insert(name.to_owned(), member);
    }
    object
}

/// A time as Kubernetes stores it, in whole seconds.
pub fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// `object` after a JSON merge patch.
pub fn merged(mut object: Value, patch: &Value) -> Value {
    json_patch::merge(&mut object, patch);
    object
}

/// Removes every `null` member, at any depth.
pub fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => members.retain(|_, member| {
            remove_nulls(member);
            !member.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}

/// The value without its `null` members, at any depth.
pub fn without_nulls(mut value: Value) -> Value {
    remove_nulls(&mut value);
    value
}

/// The smallest JSON merge patch (RFC 7386) from `before` to `after`, or none if they are equal.
///
/// A `null` member counts as absent, because an API server drops those from a merge patch.
pub fn merge_diff(before: &Value, after: &Value) -> Option<Value> {
    let (Value::Object(before), Value::Object(after)) = (before, after) else {
        let differs = before != after && without_nulls(before.clone()) != without_nulls(after.clone());
        return differs.then(|| after.clone());
    };
    let names = after.keys().chain(before.keys().filter(|name| !after.contains_key(*name)));
    let patch: Map<String, Value> = names
        .filter_map(|name| {
            let [old, new] = [before, after].map(|side| side.get(name).unwrap_or(&Value::Null));
            Some((name.clone(), merge_diff(old, new)?))
        })
        .collect();
    (!patch.is_empty()).then_some(Value::Object(patch))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    fn any_object() -> impl Strategy<Value = Value> {
        let object = |member| prop::collection::btree_map("[a-c]", member, 0..4).prop_map(|map| json!(map));
        let leaf = prop_oneof![Just(Value::Null), (0..3).prop_map(Value::from)];
        let value = leaf.prop_recursive(3, 16, 3, move |inner| {
            prop_oneof![prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), object(inner)]
        });
        object(value.boxed())
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn applying_the_diff_leaves_no_diff(mut before in any_object(), after in any_object()) {
            if let Some(patch) = merge_diff(&before, &after) {
                json_patch::merge(&mut before, &patch);
            }
            prop_assert_eq!(merge_diff(&before, &after), None);
            prop_assert_eq!(without_nulls(before), without_nulls(after));
        }
    }

    #[test]
    fn the_diff_names_only_what_changed() {
        let before = json!({"a": {"same": 1, "changed": 1, "gone": 1}, "list": [{"unset": null}]});
        let after = json!({"a": {"same": 1, "changed": 2}, "list": [{}]});
        assert_eq!(merge_diff(&before, &after), Some(json!({"a": {"changed": 2, "gone": null}})));
    }
}
