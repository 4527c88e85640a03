//! What a report may show of a write that was withheld.

use serde_json::{Value, json};

use super::{
    apply::{self, Difference, SECRET_KINDS, WITHHELD},
    shortening::{fair_share, shortened},
};
use crate::resources::json;

const MAX_DIFFERENCES: usize = 20;
/// For all values of one write together.
const MAX_VALUE_BYTES: usize = 8000;
/// What a report's heading says of a new object already.
const IDENTITY: [&str; 4] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];
/// The fields that may be shown even of a secret kind, each as a block and a member of it.
const PUBLIC_FIELDS: [[&str; 2]; 2] = [["metadata", "labels"], ["metadata", "finalizers"]];
/// The fields that may be secret in any kind.
const SECRET_FIELDS: [[&str; 2]; 2] = [["status", "state"], ["status", "address"]];
/// The fields that may be secret wherever they are. A Cluster holds a whole Shoot, for example.
const SECRET_NAMES: [&str; 7] = [
    "controlPlaneConfig",
    "infrastructureConfig",
    "providerConfig",
    "infrastructureProviderStatus",
    // The content of a node's file, and what a machine starts from.
    "inline",
    "userData",
    // A copy of a whole object.
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// What a report shows of one write.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shown {
    /// The first fields, without any value that may be secret.
    pub differences: Vec<Difference>,
    /// How many more there are.
    pub omitted: usize,
}

/// The fields that a patch to an object of `kind` would change.
///
/// There are none if all that differs is Espalier's own bookkeeping, which no other controller would write.
pub fn patch(kind: &str, before: &Value, after: &Value) -> Shown {
    show(kind, apply::differences(&comparable(before), &comparable(after)))
}

/// The fields that a new object of `kind` would have.
pub fn creation(kind: &str, object: &Value) -> Shown {
    let mut fields = apply::differences(&comparable(&json!({})), &comparable(object));
    fields.retain(|field| !IDENTITY.contains(&field.path.as_str()));
    show(kind, fields)
}

fn show(kind: &str, mut differences: Vec<Difference>) -> Shown {
    let omitted = differences.len().saturating_sub(MAX_DIFFERENCES);
    differences.truncate(MAX_DIFFERENCES);
    let mut values = Vec::new();
    for Difference { path, before, after } in &mut differences {
        for value in [before, after].into_iter().flatten() {
            withhold(kind, path, value);
            values.push(value);
        }
    }
    let room = fair_share(values.iter().map(|value| json::size(value)).collect(), MAX_VALUE_BYTES);
    for value in values {
        *value = shortened(value.take(), room);
    }
    Shown { differences, omitted }
}

/// Replaces what may be secret in `value`, which is at `path` in an object of `kind`.
fn withhold(kind: &str, path: &str, value: &mut Value) {
    let is_among =
        |fields: &[[&str; 2]]| fields.iter().any(|[block, name]| path.starts_with(&format!("/{block}/{name}")));
    if !is_among(&PUBLIC_FIELDS) && (SECRET_KINDS.contains(&kind) || is_among(&SECRET_FIELDS)) {
        *value = WITHHELD.into();
        return;
    }
    // A JSON pointer spells a slash in a name as `~1`.
    withhold_by_name(&mut path.split('/').map(|name| name.replace("~1", "/")).collect(), value);
}

/// `names` lead to `value`.
fn withhold_by_name(names: &mut Vec<String>, value: &mut Value) {
    let is_variable = matches!(names.as_slice(), [.., list, _, field] if list == "env" && field == "value");
    if is_variable || names.iter().any(|name| SECRET_NAMES.contains(&name.as_str())) {
        *value = WITHHELD.into();
        return;
    }
    let parts: Vec<(String, &mut Value)> = match value {
        Value::Object(members) => members.iter_mut().map(|(name, member)| (name.clone(), member)).collect(),
        Value::Array(items) => items.iter_mut().map(|item| (String::new(), item)).collect(),
        _ => return,
    };
    for (name, part) in parts {
        names.push(name);
        withhold_by_name(names, part);
        names.pop();
    }
}

/// The object without our bookkeeping, and with its blocks present, so that no difference spans a whole one.
fn comparable(object: &Value) -> Value {
    let blocks = json!({"metadata": {"labels": {}, "annotations": {}}, "spec": {}, "status": {}});
    let mut object = json::merged(blocks, &json::without_nulls(apply::unmarked(object)));
    for (pointer, prefix) in [("/metadata/annotations", "espalier.dev/"), ("/status/conditions", "Espalier")] {
        if let Some(Value::Object(members)) = object.pointer_mut(pointer) {
            members.retain(|name, _| !name.starts_with(prefix));
        }
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_secret_value_is_shown_and_our_own_marks_are_no_difference() {
        for (kind, after) in [
            ("Secret", json!({"data": {"key": "private"}, "metadata": {"annotations": {"copy": "private"}}})),
            ("ShootState", json!({"spec": {"gardener": [{"data": "private"}]}})),
            ("Worker", json!({"status": {"state": {"token": "private"}}})),
            ("Worker", json!({"spec": {"pools": [{"providerConfig": {"token": "private"}}]}})),
            ("Cluster", json!({"spec": {"shoot": {"spec": {"provider": {"infrastructureConfig": "private"}}}}})),
            ("Network", json!({"spec": {"providerConfig": {"token": "private"}}})),
            ("Cluster", json!({"status": {"address": {"adminToken": "private"}}})),
            ("Deployment", json!({"spec": {"containers": [{"env": [{"name": "TOKEN", "value": "private"}]}]}})),
            ("OperatingSystemConfig", json!({"spec": {"files": [{"content": {"inline": {"data": "private"}}}]}})),
            ("Shoot", json!({"metadata": {"annotations": {SECRET_NAMES[6]: "private"}}})),
        ] {
            for shown in [creation(kind, &after), patch(kind, &json!({}), &after), patch(kind, &after, &json!({}))] {
                assert!(!shown.differences.is_empty() && !format!("{shown:?}").contains("private"), "{shown:?}");
            }
        }
        let marks = json!({"annotations": {"espalier.dev/a": "1"}, "labels": {"espalier.dev/component": "a"}});
        assert_eq!(patch("Shoot", &json!({}), &json!({"metadata": marks})), Shown::default());
    }

    #[test]
    fn a_new_object_shows_its_content_and_says_what_is_left_out() {
        let rules = json!(vec![json!({"verbs": ["get"]}); 50]);
        let role = json!({"apiVersion": "v1", "kind": "Role", "metadata": {"name": "a"}, "rules": rules});
        let whole = Difference { path: "/rules".into(), before: None, after: Some(rules) };
        assert_eq!(creation("Role", &role), Shown { differences: vec![whole], omitted: 0 });

        let spec: Value = (10..35).map(|number| (number.to_string(), "a".repeat(1000))).collect();
        let shown = creation("Worker", &json!({"spec": spec}));
        assert_eq!((shown.differences.len(), shown.omitted), (20, 5));
        assert_eq!(shown.differences[0].after, Some(format!("{}… (600 more characters)", "a".repeat(400)).into()));
    }
}
