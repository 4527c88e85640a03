//! What differs between two backups, by name and never by value.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::content::{Content, MACHINE_STATE};
use crate::{error::Result, resources::json};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
    /// With the names of the fields. It looks no deeper, since a name inside a state may itself be a secret.
    Changed(Vec<String>),
}

/// By entry, with each machine as an entry of its own. An old format and today's compare as equal.
pub fn between(from: &Content, to: &Content, max_unpacked_bytes: u32) -> Result<BTreeMap<String, Change>> {
    let (from, mut to) = (parts(from, max_unpacked_bytes)?, parts(to, max_unpacked_bytes)?);
    let mut changes = BTreeMap::new();
    for (name, before) in from {
        let change = to.remove(&name).map_or(Some(Change::Removed), |after| changed_fields(&before, &after));
        changes.extend(change.map(|change| (name, change)));
    }
    changes.extend(to.into_keys().map(|name| (name, Change::Added)));
    Ok(changes)
}

fn changed_fields(before: &Value, after: &Value) -> Option<Change> {
    let names: BTreeSet<&String> =
        [before, after].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
    let names: Vec<String> = names.into_iter().filter(|name| before.get(name) != after.get(name)).cloned().collect();
    (!names.is_empty()).then_some(Change::Changed(names))
}

fn parts(content: &Content, max_unpacked_bytes: u32) -> Result<BTreeMap<String, Value>> {
    let rest = content.clone().without_workers_machines();
    let others = rest.entries().filter(|(name, _)| name != MACHINE_STATE);
    let mut parts: BTreeMap<_, _> = others.map(|(name, entry)| (name, entry.clone())).collect();
    for (name, secret) in content.secrets() {
        let r#type = secret.get("type").filter(|it| *it != "Opaque");
        let own =
            json!({"labels": secret.pointer("/metadata/labels"), "type": r#type, "immutable": secret.get("immutable")});
        let data = secret.get("data").and_then(Value::as_object).into_iter().flatten();
        let fields = data.fold(own, |all, (key, value)| json::with(all, &format!("data.{key}"), value.clone()));
        parts.insert(format!("secret {name}"), fields);
    }
    for deployment in content.machines(max_unpacked_bytes)?.deployments() {
        parts.insert(format!("MachineDeployment {}", deployment.name), json!({"replicas": deployment.replicas}));
        for (kind, objects) in [("MachineSet", deployment.sets), ("Machine", deployment.machines)] {
            for object in objects {
                let fields = json!({"metadata": object.get("metadata"), "spec": object.get("spec")});
                parts.insert(format!("{kind} {}", json::key(object).name), fields);
            }
        }
    }
    parts.values_mut().for_each(json::remove_nulls);
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::backup::samples::{content, secret, worker};

    #[test]
    fn only_names_show_and_formats_do_not_matter() {
        let dns = |state: Value| json!({"kind": "Extension", "name": "dns", "state": state});
        let old = content(&json!({
            "gardener": [{"name": "same", "type": "secret", "data": {"key": "YQ=="}}, secret("ca", &[("a", "1"), ("b", "1")])],
            "extensions": [worker(2, &[("kept", "1"), ("gone", "2")]), dns(json!({"private": 1}))],
        }));
        let mut new = content(&json!({
            "gardener": [secret("same", &[("key", "a")]), secret("ca", &[("a", "1"), ("b", "2")]), secret("new", &[])],
            "extensions": [dns(json!({"private": 2}))],
        }));
        let machines = content(&json!({"extensions": [worker(2, &[("kept", "1")])]})).machines(1000).unwrap();
        new.add_machines(&machines).unwrap();
        let changed = |field: &str| Change::Changed(vec![field.into()]);
        let expected = [
            ("Extension dns", changed("state")),
            ("Machine gone", Change::Removed),
            ("secret ca", changed("data.b")),
            ("secret new", Change::Added),
        ];
        assert_eq!(between(&old, &new, 1000).unwrap(), expected.map(|(name, change)| (name.to_owned(), change)).into());
    }
}
