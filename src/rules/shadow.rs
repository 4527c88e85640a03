//! What a report may show of a write that was withheld.

use serde_json::{Value, json};

use super::apply::{self, Difference, SECRET_KINDS, WITHHELD};
use crate::resources::json;

const MAX_DIFFERENCES: usize = 20;
const MAX_VALUE_CHARS: usize = 200;
/// The fields that may be shown even of a secret kind, each as a block and a member of it.
const PUBLIC_FIELDS: [[&str; 2]; 2] = [["metadata", "labels"], ["metadata", "finalizers"]];
/// The fields that may be secret in any kind.
const SECRET_FIELDS: [[&str; 2]; 2] = [["status", "state"], ["status", "address"]];
/// The settings of providers, which may be secret wherever they are. A Cluster holds a whole Shoot, for example.
const PROVIDER_SETTINGS: [&str; 4] =
    ["controlPlaneConfig", "infrastructureConfig", "providerConfig", "infrastructureProviderStatus"];

/// The first fields that a write to an object of `kind` would change, without any value that may be secret.
///
/// There are none if all that differs is Espalier's own bookkeeping, which no other controller would write.
pub fn differences(kind: &str, before: &Value, after: &Value) -> Vec<Difference> {
    let all = apply::differences(&comparable(before), &comparable(after));
    all.into_iter().take(MAX_DIFFERENCES).map(|difference| shown(kind, difference)).collect()
}

fn shown(kind: &str, Difference { path, before, after }: Difference) -> Difference {
    let is_among =
        |fields: &[[&str; 2]]| fields.iter().any(|[block, name]| path.starts_with(&format!("/{block}/{name}")));
    let is_secret = !is_among(&PUBLIC_FIELDS) && (SECRET_KINDS.contains(&kind) || is_among(&SECRET_FIELDS));
    let is_in_settings = path.split('/').any(|field| PROVIDER_SETTINGS.contains(&field));
    let show = |mut value| {
        if is_secret || is_in_settings {
            return WITHHELD.into();
        }
        withhold_settings(&mut value);
        cut(value)
    };
    Difference { before: before.map(show), after: after.map(show), path }
}

fn withhold_settings(value: &mut Value) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                if PROVIDER_SETTINGS.contains(&name.as_str()) {
                    *member = WITHHELD.into();
                } else {
                    withhold_settings(member);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(withhold_settings),
        _ => {}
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

fn cut(value: Value) -> Value {
    let text = value.to_string();
    if text.chars().count() > MAX_VALUE_CHARS { format!("{text:.MAX_VALUE_CHARS$}…").into() } else { value }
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
        ] {
            for shown in [differences(kind, &json!({}), &after), differences(kind, &after, &json!({}))] {
                assert!(!shown.is_empty() && !format!("{shown:?}").contains("private"), "{shown:?}");
            }
        }
        let marks = json!({"annotations": {"espalier.dev/a": "1"}, "labels": {"espalier.dev/component": "a"}});
        assert_eq!(differences("Shoot", &json!({}), &json!({"metadata": marks})), []);
    }
}
