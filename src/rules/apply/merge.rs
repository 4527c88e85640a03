//! The three-way merge of a live object, the fields that we want, and the fields that we last set.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::resources::json;

/// The lists to which others add items, each with the field that identifies an item.
const KEYED_LISTS: [(&str, &str); 8] = [
    ("containerPolicies", "containerName"),
    ("containers", "name"),
    ("env", "name"),
    ("initContainers", "name"),
    ("ports", "name"),
    ("tolerations", "key"),
    ("volumeMounts", "mountPath"),
    ("volumes", "name"),
];
/// The lists to which others add flags.
const COMMAND_LINES: [&str; 2] = ["args", "command"];
/// The maps to which others add entries. Any other block that we no longer want goes whole, with the defaults in it.
const SHARED_MAPS: [&str; 7] = ["annotations", "binaryData", "data", "labels", "limits", "nodeSelector", "requests"];

/// The names of the fields that we have set in a value, as a tree without any of their values.
///
/// The items of a keyed list are named by their keys, and those of a command line by their flags.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldSet(BTreeMap<String, FieldSet>);

impl FieldSet {
    /// The fields that `object` sets.
    pub fn describing(object: &Value) -> Self {
        Self::describing_field("", object)
    }

    fn describing_field(field: &str, value: &Value) -> Self {
        let children = match (value, key_field(field)) {
            (Value::Object(members), _) => members
                .iter()
                .filter(|(_, member)| !member.is_null())
                .map(|(name, member)| (name.clone(), Self::describing_field(name, member)))
                .collect(),
            (Value::Array(items), Some(key_field)) => {
                items.iter().map(|item| (key(item, key_field).to_owned(), Self::describing(item))).collect()
            }
            (Value::Array(items), None) if COMMAND_LINES.contains(&field) => {
                items.iter().filter_map(flag_name).map(|flag| (flag.to_owned(), Self::default())).collect()
            }
            _ => BTreeMap::new(),
        };
        Self(children)
    }

    fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}

/// Sets the `desired` fields in `live`, and removes those of `last` that are no longer desired.
///
/// `last` is `None` for an object that we have not recorded anything about.
pub fn merge(live: &mut Value, desired: &Value, last: Option<&FieldSet>) {
    merge_field("", live, desired, last);
}

fn merge_field(field: &str, live: &mut Value, desired: &Value, last: Option<&FieldSet>) {
    match (live, desired, key_field(field)) {
        (Value::Object(live), Value::Object(desired), _) => merge_members(live, desired, last),
        (Value::Array(live), Value::Array(desired), Some(key_field)) => merge_items(live, desired, last, key_field),
        (Value::Array(live), Value::Array(desired), None) if COMMAND_LINES.contains(&field) => {
            merge_flags(live, desired, last);
        }
        (live, ..) => *live = json::without_nulls(desired.clone()),
    }
}

fn merge_members(live: &mut Map<String, Value>, desired: &Map<String, Value>, last: Option<&FieldSet>) {
    for (name, fields) in last.iter().flat_map(|last| &last.0).filter(|(name, _)| !desired.contains_key(*name)) {
        let has_remainder = live.get_mut(name).is_some_and(|member| withdraw(name, member, fields));
        if !has_remainder {
            live.remove(name);
        }
    }
    // An object with a record but no mention of a field tells us that nothing in that field is ours.
    let nothing = FieldSet::default();
    let has_new_image = desired.get("image").is_some_and(|image| live.get("image") != Some(image));
    for (name, wanted) in desired {
        // Another program may not know the flags that others added for the old one. Webhooks add theirs again.
        let starts_afresh = has_new_image && COMMAND_LINES.contains(&name.as_str());
        let last = last.filter(|_| !starts_afresh).map(|last| last.0.get(name).unwrap_or(&nothing));
        if wanted.is_null() {
            live.remove(name);
        } else if live.contains_key(name) || !is_dropped_by_server(name, wanted) {
            merge_field(name, live.entry(name).or_insert(Value::Null), wanted, last);
        }
    }
}

/// Takes our share out of a field that we no longer want, and says whether others have a share that remains.
fn withdraw(field: &str, live: &mut Value, last: &FieldSet) -> bool {
    match live {
        Value::Object(members) if SHARED_MAPS.contains(&field) => {
            members.retain(|name, _| !last.contains(name));
            !members.is_empty()
        }
        Value::Array(items) => {
            match key_field(field) {
                Some(key_field) => merge_items(items, &[], Some(last), key_field),
                None if COMMAND_LINES.contains(&field) => merge_flags(items, &[], Some(last)),
                None => items.clear(),
            }
            !items.is_empty()
        }
        _ => false,
    }
}

/// Kubernetes stores no empty list or map, so adding one would be a write that is repeated for ever.
fn is_dropped_by_server(field: &str, value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => SHARED_MAPS.contains(&field) && members.values().all(Value::is_null),
        _ => false,
    }
}

/// The live items keep their order, since a new order in a Pod template would restart the Pods.
fn merge_items(live: &mut Vec<Value>, desired: &[Value], last: Option<&FieldSet>, key_field: &str) {
    let wanted: BTreeSet<&str> = desired.iter().map(|item| key(item, key_field)).collect();
    live.retain(|item| {
        let key = key(item, key_field);
        wanted.contains(key) || !last.is_some_and(|last| last.contains(key))
    });
    let nothing = FieldSet::default();
    // Keys can repeat, as those of tolerations do. Items with the same key are paired in their order.
    let mut paired = BTreeSet::new();
    for item in desired {
        let wanted_key = key(item, key_field);
        let is_partner = |index: usize, other: &Value| key(other, key_field) == wanted_key && !paired.contains(&index);
        let index = live.iter().enumerate().position(|(index, other)| is_partner(index, other)).unwrap_or(live.len());
        if index == live.len() {
            live.push(Value::Null);
        }
        paired.insert(index);
        if let Some(partner) = live.get_mut(index) {
            merge(partner, item, last.map(|last| last.0.get(wanted_key).unwrap_or(&nothing)));
        }
    }
}

/// Our own arguments keep their order, which can matter. Others' flags stay if they have the form `--name=value`.
///
/// Without a record, a flag that we no longer want cannot be told from another's, so the list is replaced. A webhook
/// adds its flags again during that same write.
fn merge_flags(live: &mut Vec<Value>, desired: &[Value], last: Option<&FieldSet>) {
    let wanted: BTreeSet<&str> = desired.iter().filter_map(flag_name).collect();
    let is_foreign = |argument: &&Value| {
        let has_value = argument.as_str().is_some_and(|text| text.contains('='));
        let is_unknown = |flag| !wanted.contains(flag) && last.is_some_and(|last| !last.contains(flag));
        has_value && flag_name(argument).is_some_and(is_unknown)
    };
    let (foreign, ours): (Vec<&Value>, Vec<&Value>) = live.iter().partition(is_foreign);
    if !ours.into_iter().eq(desired) {
        *live = desired.iter().chain(foreign).cloned().collect();
    }
}

/// Marks the field at `path` as one that must be absent. The block that holds it must be desired.
pub fn forbid(desired: &mut Value, path: &[&str]) {
    let (Value::Object(members), [field, rest @ ..]) = (desired, path) else { return };
    if rest.is_empty() {
        members.insert((*field).to_owned(), Value::Null);
        return;
    }
    let Some(member) = members.get_mut(*field) else { return };
    match (member, key_field(field), rest) {
        (Value::Array(items), Some(key_field), [wanted_key, rest @ ..]) => {
            items.iter_mut().filter(|item| key(item, key_field) == *wanted_key).for_each(|item| forbid(item, rest));
        }
        (member, ..) => forbid(member, rest),
    }
}

fn key_field(list: &str) -> Option<&'static str> {
    KEYED_LISTS.iter().find(|(name, _)| *name == list).map(|(_, key_field)| *key_field)
}

fn key<'a>(item: &'a Value, key_field: &str) -> &'a str {
    item.get(key_field).and_then(Value::as_str).unwrap_or_default()
}

/// The `--name` of `--name=value` or of `--name`.
fn flag_name(argument: &Value) -> Option<&str> {
    argument.as_str().filter(|text| text.starts_with("--"))?.split('=').next()
}
