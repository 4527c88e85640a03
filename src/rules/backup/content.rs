//! The content of a ShootState, in the format that Gardener v1.149 restores from.
//!
//! These types hold private keys, so they have no `Debug`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    error::{Error, Refusal, Result},
    resources::{
        Kind, Meta, Object, SIMULATED_LABEL, Unreadable,
        gardener::{ShootState, TIMESTAMP_ANNOTATION},
        hash::sha256,
        json,
    },
    rules::machine_state::{self, MachineState},
};

const SECRET: &str = "secret";
pub const MACHINE_STATE: &str = "machine-state";

/// The three lists of a ShootState's `spec`. Entries stay JSON, so that a merge loses no field.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    gardener: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    extensions: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<Value>,
}

/// An object that an extension names in its `status.resources`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
}

impl Content {
    /// What an existing ShootState holds.
    pub fn saved_in(shoot_state: &Value) -> Result<Self> {
        let list = |name: &str| match json::member(shoot_state, &format!("/spec/{name}")) {
            None => Ok(Vec::new()),
            Some(Value::Array(entries)) => Ok(entries.clone()),
            Some(_) => Err(Unreadable::new::<ShootState>(json::key(shoot_state), format!("spec.{name}"), "a list")),
        };
        Ok(Self { gardener: list("gardener")?, extensions: list("extensions")?, resources: list("resources")? })
    }

    pub fn add_secrets(&mut self, secrets: &[Value]) {
        self.gardener.extend(sorted_by_name(secrets).map(|secret| {
            let mut data =
                json::without_nulls(json!({"immutable": secret.get("immutable"), "type": secret.get("type")}));
            json::set(&mut data, "data", json!(secret.get("data")));
            let mut entry = json::without_nulls(json!({
                "name": json::key(secret).name,
                "type": SECRET,
                "labels": secret.pointer("/metadata/labels"),
            }));
            json::set(&mut entry, "data", data);
            entry
        }));
    }

    pub fn add_machines(&mut self, machines: &MachineState) -> Result<()> {
        if !machines.is_empty() {
            let data = machines
                .compressed()
                .map_err(|error| Error::Internal(format!("cannot compress the machine state: {error}")))?;
            self.gardener.push(json!({"name": MACHINE_STATE, "type": MACHINE_STATE, "data": data}));
        }
        Ok(())
    }

    pub fn add_extensions(&mut self, kind: &Kind, objects: &[Value]) {
        for object in sorted_by_name(objects) {
            let state = json::member(object, "/status/state");
            let resources = Some(json::items(object, "/status/resources")).filter(|list| !list.is_empty());
            let is_deleting = json::member(object, "/metadata/deletionTimestamp").is_some();
            if is_deleting || (state.is_none() && resources.is_none()) {
                continue;
            }
            // A restore looks entries up by purpose, and only this kind still has one.
            let purpose = object.pointer("/spec/purpose").filter(|_| kind.name == "OperatingSystemConfig");
            let mut entry = json::without_nulls(json!({
                "kind": kind.name,
                "name": json::key(object).name,
                "purpose": purpose,
                "resources": resources,
            }));
            if let Some(state) = state {
                json::set(&mut entry, "state", state.clone());
            }
            self.extensions.push(entry);
        }
    }

    /// The objects that the extensions added so far refer to.
    pub fn references(&self) -> Result<Vec<Reference>> {
        let is_segment = |text: &str| !matches!(text, "" | "." | "..") && !text.contains(['/', '%', '?', '#', ' ']);
        let mut references = Vec::new();
        for extension in &self.extensions {
            for (index, resource) in json::items(extension, "/resources").iter().enumerate() {
                let reference = (resource.get("resourceRef"))
                    .and_then(|reference| Reference::deserialize(reference).ok())
                    .filter(|reference| reference.api_version.splitn(2, '/').all(is_segment))
                    .filter(|reference| is_segment(&reference.kind) && is_segment(&reference.name));
                references.push(reference.ok_or_else(|| {
                    Refusal::UnreadableObject.because(format!(
                        "cannot back up {}: status.resources[{index}].resourceRef needs a valid apiVersion, kind and \
                         name; correct it with kubectl",
                        describe(extension)
                    ))
                })?);
            }
        }
        Ok(references)
    }

    /// Saves a referenced object. One that does not exist is saved without data, as Gardener does.
    pub fn add_resource(&mut self, reference: &Reference, mut object: Option<Value>) {
        if let Some(Value::Object(metadata)) = object.as_mut().and_then(|object| object.get_mut("metadata")) {
            for field in [
                "uid",
                "resourceVersion",
                "generation",
                "creationTimestamp",
                "deletionTimestamp",
                "deletionGracePeriodSeconds",
                "ownerReferences",
                "managedFields",
            ] {
                metadata.remove(field);
            }
        }
        let Reference { api_version, kind, name } = reference;
        self.resources.push(json!({"apiVersion": api_version, "kind": kind, "name": name, "data": object}));
    }

    /// These entries laid over `saved`: each replaces its namesake, and the rest of `saved` stays.
    pub fn merged_over(self, mut saved: Self) -> Self {
        upsert(&mut saved.gardener, self.gardener, &["name"]);
        upsert(&mut saved.extensions, self.extensions, &["kind", "name", "purpose"]);
        upsert(&mut saved.resources, self.resources, &["apiVersion", "kind", "name"]);
        saved
    }

    /// With those of the `saved` Secrets that have one of these names, unless it has a namesake.
    pub fn with_secrets_from(mut self, saved: &Self, names: &[String]) -> Self {
        let is_lacking = |entry: &&Value| {
            let name = json::text(entry, "/name");
            names.iter().any(|it| it == name) && self.secrets().all(|(own, _)| own != name)
        };
        let lacking: Vec<Value> = saved.gardener.iter().filter(is_lacking).cloned().collect();
        self.gardener.extend(lacking);
        self
    }

    /// Wraps the secrets that an old gardenlet saved as a bare map, which today's restore rejects.
    pub fn in_todays_format(mut self) -> Self {
        for entry in self.gardener.iter_mut().filter(|entry| is_old_secret(entry)) {
            let data = json!({"data": entry.get("data")});
            json::set(entry, "data", data);
        }
        self
    }

    /// The saved Secrets by name, as they can be created again.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, Value)> {
        self.gardener.iter().filter(|entry| json::text(entry, "/type") == SECRET).map(|entry| {
            let data = json::member(entry, "/data").cloned().unwrap_or(json!({}));
            let secret = if is_old_secret(entry) { json!({"data": data}) } else { data };
            let secret = json::merged(json!({"metadata": {"labels": entry.get("labels")}}), &secret);
            (json::text(entry, "/name"), json::without_nulls(secret))
        })
    }

    /// The `status` that an extension object is restored from. A Worker's has the machines.
    pub fn extension_status(&self, kind: &str, name: &str) -> Value {
        let is_its = |entry: &&Value| json::text(entry, "/kind") == kind && json::text(entry, "/name") == name;
        let entry = self.extensions.iter().find(is_its).unwrap_or(&Value::Null);
        let machines =
            self.gardener.iter().find(|entry| kind == "Worker" && json::text(entry, "/type") == MACHINE_STATE);
        let parts = [entry.get("state"), machines.and_then(|entry| entry.get("data"))];
        let state = parts.into_iter().flatten().cloned().reduce(|own, machines| json::merged(own, &machines));
        json!({"state": state, "resources": entry.get("resources")})
    }

    /// `None` if the object did not exist when it was to be saved.
    pub fn resource(&self, reference: &Value) -> Option<&Value> {
        let is_named =
            |entry: &&Value| ["apiVersion", "kind", "name"].iter().all(|it| entry.get(it) == reference.get(it));
        json::member(self.resources.iter().find(is_named)?, "/data")
    }

    pub fn has_old_secrets(&self) -> bool {
        self.gardener.iter().any(is_old_secret)
    }

    pub fn has_machines(&self) -> bool {
        self.gardener.iter().any(|entry| json::text(entry, "/type") == MACHINE_STATE)
    }

    /// Wherever a release of Gardener has put them.
    pub fn machines(&self, max_unpacked_bytes: u32) -> Result<MachineState> {
        let Some(holder) = self.machine_holders().next() else { return Ok(MachineState::default()) };
        let machines = MachineState::read(holder, max_unpacked_bytes).map_err(|it| it.in_object("the saved machines"));
        Ok(machines?.unwrap_or_default())
    }

    /// The data of the `machine-state` entry, and then each Worker's state that has machines.
    pub fn machine_holders(&self) -> impl Iterator<Item = &Value> {
        let own = self.gardener.iter().filter(|entry| json::text(entry, "/type") == MACHINE_STATE);
        let workers = self.extensions.iter().filter(|entry| json::text(entry, "/kind") == "Worker");
        let states = workers.filter_map(|entry| entry.get("state")).filter(|it| machine_state::has_machines(it));
        own.filter_map(|entry| entry.get("data")).chain(states)
    }

    pub fn has_state_of(&self, kind: &Kind) -> bool {
        self.extensions.iter().any(|entry| json::text(entry, "/kind") == kind.name)
    }

    /// Drops a Worker's copy of the machines if the `machine-state` entry has them: Gardener's
    /// restore fails when it finds both.
    pub fn with_machines_once(self) -> Self {
        if self.has_machines() { self.without_workers_machines() } else { self }
    }

    pub fn without_workers_machines(mut self) -> Self {
        self.extensions.retain_mut(|entry| {
            let is_worker = json::text(entry, "/kind") == "Worker";
            let Some(members) = entry.as_object_mut().filter(|_| is_worker) else { return true };
            if let Some(state) = members.remove("state")
                && let Some(rest) = machine_state::without_machines(&state)
            {
                members.insert("state".into(), rest);
            }
            members.contains_key("state") || members.contains_key("resources")
        });
        self
    }

    /// The ShootState that holds this content, made from the existing one if there is one.
    pub fn to_shoot_state(&self, shoot: &Meta, existing: Option<&Value>, now: Timestamp) -> Value {
        let mut shoot_state = existing.cloned().unwrap_or_else(|| {
            let labels = shoot.is_simulated().then(|| json!({SIMULATED_LABEL: "true"}));
            json::without_nulls(json!({
                "apiVersion": ShootState::KIND.api_version,
                "kind": ShootState::KIND.name,
                "metadata": {"namespace": shoot.namespace, "name": shoot.name, "labels": labels},
            }))
        });
        let stamp = json!({"metadata": {"annotations": {TIMESTAMP_ANNOTATION: format!("{now:.0}")}}});
        json_patch::merge(&mut shoot_state, &stamp);
        json::set(&mut shoot_state, "spec", json!(self));
        shoot_state
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        json::merge_diff(&json!(other), &json!(self)).is_some()
    }

    pub fn secret_count(&self) -> usize {
        self.gardener.iter().filter(|entry| json::text(entry, "/type") == SECRET).count()
    }

    pub fn extension_count(&self) -> usize {
        self.extensions.len()
    }

    pub fn resource_count(&self) -> usize {
        self.resources.len()
    }

    /// Equal for contents that do not differ.
    pub fn digest(&self) -> String {
        sha256(&json::without_nulls(json!(self)).to_string())
    }

    /// Each with a name that shows none of its data.
    pub fn entries(&self) -> impl Iterator<Item = (String, &Value)> {
        [&self.gardener, &self.extensions, &self.resources].into_iter().flatten().map(|entry| (describe(entry), entry))
    }

    /// The name and size in bytes of every entry, the largest first.
    pub fn entry_sizes(&self) -> Vec<(String, usize)> {
        let mut sizes: Vec<_> = self.entries().map(|(name, entry)| (name, json::size(entry))).collect();
        sizes.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
        sizes
    }
}

/// Names an entry without showing its data, such as `secret ca-1a2b` or `Extension dns`.
fn describe(entry: &Value) -> String {
    match (json::text(entry, "/kind"), json::text(entry, "/type"), json::text(entry, "/name")) {
        ("", MACHINE_STATE, _) => MACHINE_STATE.to_owned(),
        ("", sort, name) | (sort, _, name) => format!("{sort} {name}"),
    }
}

/// A bare map holds only strings. Today's form of a Secret without data can be just its `type`.
fn is_old_secret(entry: &Value) -> bool {
    let is_bare =
        |data: &Map<String, Value>| data.values().all(Value::is_string) && data.keys().any(|key| key != "type");
    json::text(entry, "/type") == SECRET && entry.get("data").and_then(Value::as_object).is_some_and(is_bare)
}

fn sorted_by_name(objects: &[Value]) -> impl Iterator<Item = &Value> {
    let mut sorted: Vec<&Value> = objects.iter().collect();
    sorted.sort_by_key(|object| json::text(object, "/metadata/name"));
    sorted.into_iter()
}

fn upsert(list: &mut Vec<Value>, entries: Vec<Value>, identity: &[&str]) {
    for entry in entries {
        match list.iter_mut().find(|old| identity.iter().all(|field| old.get(field) == entry.get(field))) {
            Some(old) => *old = entry,
            None => list.push(entry),
        }
    }
}
