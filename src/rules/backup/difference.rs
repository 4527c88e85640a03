//! What differs between two backups, by name and never by value.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::{content::Content, secret::SavedSecret};
use crate::{
    error::Result,
    resources::{full::shoot_state::MACHINE_STATE, json},
};

/// What the label of a Secret's entry begins with.
pub const SECRET: &str = "secret ";
/// What the label of a Machine's entry begins with.
pub const MACHINE: &str = "Machine ";
/// What the name of a field begins with that is one of a Secret's values.
pub const SECRET_VALUE: &str = "data.";

/// How one entry differs between two backups.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Difference {
    Added,
    Removed,
    /// With the names of the fields. It looks no deeper, since a name inside a state may itself be a secret.
    Changed(Vec<String>),
}

/// The differences by entry, with each machine as an entry of its own. An old format and today's compare as equal.
pub fn between(from: &Content, to: &Content, max_unpacked_bytes: u32) -> Result<BTreeMap<String, Difference>> {
    let from = parts(from, max_unpacked_bytes)?;
    let mut to = parts(to, max_unpacked_bytes)?;
    let mut changes = BTreeMap::new();
    for (name, before) in from {
        let change = to.remove(&name).map_or(Some(Difference::Removed), |after| changed_fields(&before, &after));
        changes.extend(change.map(|change| (name, change)));
    }
    changes.extend(to.into_keys().map(|name| (name, Difference::Added)));
    Ok(changes)
}

fn changed_fields(before: &Value, after: &Value) -> Option<Difference> {
    let names: BTreeSet<&String> =
        [before, after].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
    let names: Vec<String> = names.into_iter().filter(|name| before.get(name) != after.get(name)).cloned().collect();
    (!names.is_empty()).then_some(Difference::Changed(names))
}

/// The entries by their labels, each as an object whose members are the fields that are compared.
fn parts(content: &Content, max_unpacked_bytes: u32) -> Result<BTreeMap<String, Value>> {
    let mut parts = BTreeMap::new();
    for (label, entry) in content.clone().without_workers_machines().entries() {
        if label != MACHINE_STATE {
            parts.insert(label, entry);
        }
    }
    for secret in content.saved_secrets() {
        parts.insert(format!("{SECRET}{}", secret.name), secret_fields(&secret));
    }
    for deployment in content.machines(max_unpacked_bytes)?.deployments() {
        let fields = Value::from_iter([("replicas", deployment.replicas)]);
        parts.insert(format!("MachineDeployment {}", deployment.name), fields);
        for (kind, objects) in [("MachineSet ", deployment.sets), (MACHINE, deployment.machines)] {
            for object in objects {
                let fields = ["metadata", "spec"].map(|field| (field, object.get(field).cloned()));
                parts.insert(format!("{kind}{}", json::key(object).name), Value::from_iter(fields));
            }
        }
    }
    parts.values_mut().for_each(json::remove_nulls);
    Ok(parts)
}

/// Each value is a field of its own, so that a difference names the key that has changed.
fn secret_fields(secret: &SavedSecret<'_>) -> Value {
    let mut fields = Map::new();
    fields.insert("labels".into(), json::to_value(&secret.labels));
    fields.insert("type".into(), secret.payload.r#type.as_deref().filter(|name| *name != "Opaque").into());
    fields.insert("immutable".into(), secret.payload.immutable.into());
    for (key, value) in secret.payload.data.iter().flatten() {
        fields.insert(format!("{SECRET_VALUE}{key}"), value.as_str().into());
    }
    fields.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::backup::samples::{content, secret, worker};

    #[test]
    fn only_names_show_and_formats_do_not_matter() {
        let dns = |state: Value| json!({"kind": "Extension", "name": "dns", "state": state});
        let old = content(&json!({
            "gardener": [
                {"name": "same", "type": "secret", "data": {"key": "YQ=="}},
                secret("ca", &[("a", "1"), ("b", "1")]),
            ],
            "extensions": [worker(2, &[("kept", "1"), ("gone", "2")]), dns(json!({"private": 1}))],
        }));
        let mut new = content(&json!({
            "gardener": [secret("same", &[("key", "a")]), secret("ca", &[("a", "1"), ("b", "2")]), secret("new", &[])],
            "extensions": [dns(json!({"private": 2}))],
        }));
        let machines = content(&json!({"extensions": [worker(2, &[("kept", "1")])]})).machines(1000).unwrap();
        new.add_machines(&machines).unwrap();
        let changed = |field: &str| Difference::Changed(vec![field.into()]);
        let expected = [
            ("Extension dns", changed("state")),
            ("Machine gone", Difference::Removed),
            ("secret ca", changed("data.b")),
            ("secret new", Difference::Added),
        ];
        assert_eq!(between(&old, &new, 1000).unwrap(), expected.map(|(name, change)| (name.to_owned(), change)).into());
    }
}
