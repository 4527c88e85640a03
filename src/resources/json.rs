//! Helpers for whole objects, held as JSON so that no field is lost.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::Key;

/// The string at a JSON pointer, or `""`.
pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The list at a JSON pointer, or an empty one.
pub fn items<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    object.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The value at a JSON pointer, unless it is absent or `null`.
pub fn member<'a>(object: &'a Value, pointer: &str) -> Option<&'a Value> {
    object.pointer(pointer).filter(|value| !value.is_null())
}

/// One value of a Secret.
pub fn secret_value(secret: &Value, name: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(secret.get("data")?.get(name)?.as_str()?).ok()
}

/// The `data` of a Secret.
pub fn secret_data<Text: AsRef<[u8]>>(values: impl IntoIterator<Item = (&'static str, Text)>) -> Value {
    values.into_iter().map(|(name, text)| (name, BASE64_STANDARD.encode(text))).collect()
}

/// Any annotation of a whole object, or `""`.
pub fn annotation<'a>(object: &'a Value, name: &str) -> &'a str {
    object.pointer("/metadata/annotations").and_then(|all| all.get(name)?.as_str()).unwrap_or_default()
}

pub fn label<'a>(object: &'a Value, name: &str) -> &'a str {
    object.pointer("/metadata/labels").and_then(|all| all.get(name)?.as_str()).unwrap_or_default()
}

/// The integer at a JSON pointer, or 0.
pub fn number(object: &Value, pointer: &str) -> i64 {
    object.pointer(pointer).and_then(Value::as_i64).unwrap_or_default()
}

pub fn is_true(object: &Value, pointer: &str) -> bool {
    object.pointer(pointer) == Some(&Value::Bool(true))
}

pub fn time_at(object: &Value, pointer: &str) -> Option<Timestamp> {
    text(object, pointer).parse().ok()
}

/// In bytes, as compact JSON.
pub fn size(value: &Value) -> usize {
    value.to_string().len()
}

pub fn is_deleting(object: &Value) -> bool {
    member(object, "/metadata/deletionTimestamp").is_some()
}

/// The entry of that type in `status.conditions`, or `null`.
pub fn condition<'a>(object: &'a Value, r#type: &str) -> &'a Value {
    items(object, "/status/conditions").iter().find(|it| text(it, "/type") == r#type).unwrap_or(&Value::Null)
}

/// Unlike a merge patch, this keeps each `null` in `member`.
pub fn set(object: &mut Value, name: &str, member: Value) {
    if let Value::Object(members) = object {
        members.insert(name.to_owned(), member);
    }
}

/// `object` with this member, in place of any that it has.
pub fn with(mut object: Value, name: &str, member: Value) -> Value {
    set(&mut object, name, member);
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

pub fn key(object: &Value) -> Key {
    Key::new(text(object, "/metadata/namespace"), text(object, "/metadata/name"))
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
