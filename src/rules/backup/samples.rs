//! Parts of backups, for tests.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::content::Content;

pub fn content(spec: &Value) -> Content {
    Content::saved_in(&json!({"spec": spec})).unwrap()
}

pub fn secret(name: &str, data: &[(&'static str, &str)]) -> Value {
    let data: Value = data.iter().map(|(key, text)| (*key, BASE64_STANDARD.encode(text))).collect();
    json!({"name": name, "type": "secret", "data": {"data": data}})
}

/// A Worker's entry in the old format. Each machine is a name and a provider ID.
pub fn worker(replicas: u32, machines: &[(&str, &str)]) -> Value {
    let machine = |(name, id): &(&str, &str)| json!({"metadata": {"name": name}, "spec": {"providerID": id}});
    let pool = json!({"replicas": replicas, "machines": machines.iter().map(machine).collect::<Value>()});
    json!({"kind": "Worker", "name": "a", "state": {"machineDeployments": {"pool": pool}}})
}
