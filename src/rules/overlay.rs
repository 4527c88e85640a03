//! Lays the fields that are ours over an object that others write too.

use serde_json::{Map, Value};

/// The lists to which webhooks and servers add, each with the field that identifies an item.
const SHARED_LISTS: [(&str, &str); 6] = [
    ("containers", "name"),
    ("containerPolicies", "containerName"),
    ("ports", "name"),
    ("tolerations", "key"),
    ("volumeMounts", "name"),
    ("volumes", "name"),
];

/// Like a JSON merge patch, except that a shared list keeps its order and the items of others.
pub fn overlay(live: &mut Value, ours: &Value) {
    let Value::Object(ours) = ours else { return live.clone_from(ours) };
    if !live.is_object() {
        *live = Map::new().into();
    }
    let Value::Object(members) = live else { return };
    for (name, wanted) in ours {
        if wanted.is_null() {
            members.remove(name);
            continue;
        }
        let identity = SHARED_LISTS.iter().find(|(list, _)| list == name).map(|(_, field)| *field);
        match (identity, wanted, members.entry(name).or_insert_with(|| Value::Array(Vec::new()))) {
            (Some(field), Value::Array(wanted), Value::Array(items)) => {
                for item in wanted {
                    if !items.iter().any(|other| other.get(field) == item.get(field)) {
                        items.push([(field, item.get(field).cloned())].into_iter().collect());
                    }
                    items
                        .iter_mut()
                        .filter(|other| other.get(field) == item.get(field))
                        .for_each(|same| overlay(same, item));
                }
            }
            (_, _, member) => overlay(member, wanted),
        }
    }
}

pub fn overlaid(mut live: Value, ours: &Value) -> Value {
    overlay(&mut live, ours);
    live
}

/// One field that a write changes. An absent side is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// A JSON pointer.
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

pub fn differences(before: &Value, after: &Value) -> Vec<Difference> {
    let difference = |operation: &json_patch::PatchOperation| {
        let path = operation.path().to_string();
        Difference { before: before.pointer(&path).cloned(), after: after.pointer(&path).cloned(), path }
    };
    json_patch::diff(before, after).iter().map(difference).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_others_have_added_stays_and_a_second_pass_changes_nothing() {
        let mut live = json!({
            "containers": [{"name": "injected"}, {"name": "ours", "command": ["old", "older"], "limits": 1, "default": 1}],
            "subjects": [{"name": "intruder"}],
        });
        let ours = json!({
            "containers": [{"name": "ours", "command": ["new"], "limits": null}],
            "volumes": [{"name": "new", "unset": null}],
            "subjects": [{"name": "ours"}],
        });
        let expected = json!({
            "containers": [{"name": "injected"}, {"name": "ours", "command": ["new"], "default": 1}],
            "volumes": [{"name": "new"}],
            "subjects": [{"name": "ours"}],
        });
        for _ in 0..2 {
            overlay(&mut live, &ours);
            assert_eq!(live, expected);
        }
    }
}
