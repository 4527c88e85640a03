//! What a report may show of a write that was withheld.

use serde_json::{Value, json};

use super::overlay::{self, Difference};
use crate::resources::json;

const MAX_DIFFERENCES: usize = 20;
const MAX_VALUE_CHARS: usize = 200;
/// Beyond their labels and finalizers, these may hold keys anywhere.
const SECRET_KINDS: [&str; 4] = ["Secret", "InternalSecret", "ShootState", "MachineClass"];
/// In any other kind.
const SECRET_PATHS: [&str; 3] = ["/status/state", "/status/address", "/spec/providerConfig"];

/// Empty if all that differs is Espalier's own bookkeeping, which no other controller would write.
pub fn differences(kind: &str, before: &Value, after: &Value) -> Vec<Difference> {
    let [before, after] = [before, after].map(comparable);
    let shown = |Difference { path, before, after }| {
        let is_public = ["/metadata/labels", "/metadata/finalizers"].iter().any(|public| path.starts_with(public))
            || !(SECRET_KINDS.contains(&kind) || SECRET_PATHS.iter().any(|secret| path.starts_with(secret)));
        let [before, after] =
            [before, after].map(|side| side.map(|value| if is_public { cut(value) } else { "(withheld)".into() }));
        Difference { path, before, after }
    };
    overlay::differences(&before, &after).into_iter().take(MAX_DIFFERENCES).map(shown).collect()
}

/// With its blocks present, so that no difference spans a whole one.
fn comparable(object: &Value) -> Value {
    let blocks = json!({"metadata": {"labels": {}, "annotations": {}}, "spec": {}, "status": {}});
    let mut object = json::merged(blocks, &json::without_nulls(object.clone()));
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
            ("Cluster", json!({"status": {"address": {"adminToken": "private"}}})),
        ] {
            for shown in [differences(kind, &json!({}), &after), differences(kind, &after, &json!({}))] {
                assert!(!shown.is_empty() && !format!("{shown:?}").contains("private"), "{shown:?}");
            }
        }
        assert_eq!(
            differences("Shoot", &json!({}), &json!({"metadata": {"annotations": {"espalier.dev/a": "1"}}})),
            []
        );
    }
}
