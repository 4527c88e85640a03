//! The content of a ShootState, in the format that Gardener v1.149 restores from.
//!
//! These types hold private keys, so they have no `Debug`.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::secret::{self, SavedSecret};
use crate::{
    error::{Error, Refusal, Result},
    resources::{
        Key, Kind, Meta, SIMULATED_LABEL, View,
        annotations::{RESTORED_ANNOTATION, TIMESTAMP_ANNOTATION},
        extensions::{OperatingSystemConfig, Worker},
        full::{
            self, AnyObject, ObjectMeta, Typed,
            extensions::{NamedResourceReference, ResourceReference},
            shoot_state::{ExtensionEntry, GardenerEntry, MACHINE_STATE, ResourceEntry, ShootStateSpec},
            typed,
        },
        gardener::ShootState,
        hash::sha256,
        json,
    },
    rules::machine_state::{self, MachineState},
};

/// The metadata that belongs to an object's place in one cluster, and is not saved with it.
const UNSAVED_METADATA: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "ownerReferences",
    "managedFields",
];

/// All that one backup holds.
#[derive(Clone, Default)]
pub struct Content(ShootStateSpec);

/// What a backup reads of an extension object of any kind.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StatefulExtension {
    metadata: ObjectMeta,
    spec: Purpose,
    status: ExtensionState,
}

typed!(StatefulExtension);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Purpose {
    purpose: Option<String>,
}

/// The part of an extension object's status that is saved and restored.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExtensionState {
    pub state: Option<Value>,
    /// The objects that `state` refers to.
    pub resources: Vec<NamedResourceReference>,
}

impl ExtensionState {
    /// Whether there is nothing to save or to restore.
    pub fn is_empty(&self) -> bool {
        self.state.is_none() && self.resources.is_empty()
    }
}

/// Gathering a backup.
impl Content {
    /// Saves these Secrets, in the order of their names.
    pub fn add_secrets(&mut self, secrets: &[Secret]) {
        self.0.gardener.extend(sorted_by_name(secrets).into_iter().map(secret::entry_for));
    }

    /// Saves the machines, if there are any.
    pub fn add_machines(&mut self, machines: &MachineState) -> Result<()> {
        if machines.is_empty() {
            return Ok(());
        }
        let data = machines
            .compressed()
            .map_err(|error| Error::internal(format!("cannot compress the machine state: {error}")).caused_by(error))?;
        let entry = GardenerEntry { name: MACHINE_STATE.into(), r#type: MACHINE_STATE.into(), ..Default::default() };
        self.0.gardener.push(GardenerEntry { data, ..entry });
        Ok(())
    }

    /// Saves the state of those objects that have one and are not being deleted, in the order of their names.
    pub fn add_extensions(&mut self, kind: &Kind, objects: &[StatefulExtension]) {
        for object in sorted_by_name(objects) {
            if object.is_deleting() || object.status.is_empty() {
                continue;
            }
            let ExtensionState { state, resources } = object.status.clone();
            self.0.extensions.push(ExtensionEntry {
                kind: kind.name.to_string(),
                name: object.name().to_owned(),
                // A restore looks entries up by purpose, and only this kind still has one.
                purpose: object.spec.purpose.clone().filter(|_| *kind == OperatingSystemConfig::KIND),
                state,
                resources: Some(resources).filter(|resources| !resources.is_empty()),
                ..ExtensionEntry::default()
            });
        }
    }

    /// The objects that the extensions added so far refer to. It fails for a reference that would not stay in its place
    /// in a URL.
    pub fn references(&self) -> Result<Vec<ResourceReference>> {
        let is_segment = |text: &str| !matches!(text, "" | "." | "..") && !text.contains(['/', '%', '?', '#', ' ']);
        let mut references = Vec::new();
        for extension in &self.0.extensions {
            for (index, resource) in extension.resources.iter().flatten().enumerate() {
                let ResourceReference { api_version, kind, name } = &resource.resource_ref;
                if !(api_version.splitn(2, '/').all(is_segment) && is_segment(kind) && is_segment(name)) {
                    return Err(Refusal::UnreadableObject.because(format!(
                        "cannot back up {}: status.resources[{index}].resourceRef needs a valid apiVersion, kind and \
                         name; correct it with kubectl",
                        extension_label(extension)
                    )));
                }
                references.push(resource.resource_ref.clone());
            }
        }
        Ok(references)
    }

    /// Saves a referenced object. One that does not exist is saved without data, as Gardener does.
    pub fn add_resource(&mut self, reference: ResourceReference, mut object: Option<Value>) {
        if let Some(Value::Object(metadata)) = object.as_mut().and_then(|object| object.get_mut("metadata")) {
            metadata.retain(|field, _| !UNSAVED_METADATA.contains(&field.as_str()));
        }
        let ResourceReference { api_version, kind, name } = reference;
        self.0.resources.push(ResourceEntry { api_version, kind, name, data: object, ..ResourceEntry::default() });
    }
}

/// Combining two backups, and converting one.
impl Content {
    /// These entries laid over `saved`: each replaces its namesake, and the rest of `saved` stays.
    pub fn merged_over(self, saved: Self) -> Self {
        let mut merged = saved.0;
        upsert(&mut merged.gardener, self.0.gardener, |a, b| a.name == b.name);
        upsert(&mut merged.extensions, self.0.extensions, |a, b| {
            a.kind == b.kind && a.name == b.name && a.purpose == b.purpose
        });
        upsert(&mut merged.resources, self.0.resources, |a, b| {
            a.api_version == b.api_version && a.kind == b.kind && a.name == b.name
        });
        Self(merged)
    }

    /// Adds those of the `saved` Secrets that have one of these names, unless this has a namesake.
    pub fn with_secrets_from(mut self, saved: &Self, names: &[String]) -> Self {
        for entry in saved.0.gardener.iter().filter(|entry| names.contains(&entry.name)) {
            if self.saved_secrets().all(|own| own.name != entry.name) {
                self.0.gardener.push(entry.clone());
            }
        }
        self
    }

    /// Converts the Secrets that today's restore rejects: those that are a bare map, and those without one.
    pub fn in_todays_format(mut self) -> Self {
        for entry in &mut self.0.gardener {
            if let Some(data) = secret::restorable_form(entry) {
                entry.data = data;
            }
        }
        self
    }

    /// Drops a Worker's copy of the machines if the `machine-state` entry has them: Gardener's restore fails when it
    /// finds both.
    pub fn with_machines_once(self) -> Self {
        if self.has_machines() { self.without_workers_machines() } else { self }
    }

    /// Drops the machines from each Worker's state, and the Worker's entry if nothing else is left in it.
    pub fn without_workers_machines(mut self) -> Self {
        self.0.extensions.retain_mut(|entry| {
            if entry.kind != Worker::KIND.name {
                return true;
            }
            entry.state = entry.state.as_ref().and_then(machine_state::without_machines);
            entry.state.is_some() || entry.resources.is_some()
        });
        self
    }
}

/// Reading a backup.
impl Content {
    /// What an existing ShootState holds.
    pub fn saved_in(shoot_state: &Value) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Stored {
            spec: ShootStateSpec,
        }
        if shoot_state.is_null() {
            return Ok(Self::default());
        }
        Ok(Self(full::read::<Stored>(&ShootState::KIND, shoot_state)?.spec))
    }

    /// The three lists, for a rule that looks at each entry.
    pub fn spec(&self) -> &ShootStateSpec {
        &self.0
    }

    /// The saved Secrets.
    pub fn saved_secrets(&self) -> impl Iterator<Item = SavedSecret<'_>> {
        self.0.gardener.iter().filter_map(SavedSecret::read)
    }

    /// What an extension object is restored from. A Worker's state has the machines in it.
    pub fn extension_state(&self, kind: &Kind, name: &str) -> ExtensionState {
        let entry = self.0.extensions.iter().find(|entry| entry.kind == kind.name && entry.name == name);
        let own_state = entry.and_then(|entry| entry.state.clone());
        let machines = self.machine_entries().next().filter(|_| *kind == Worker::KIND);
        let state = match (own_state, machines) {
            (Some(own_state), Some(machines)) => Some(json::merged(own_state, machines)),
            (own_state, machines) => own_state.or(machines.cloned()),
        };
        ExtensionState { state, resources: entry.and_then(|entry| entry.resources.clone()).unwrap_or_default() }
    }

    /// A referenced object. `None` if it did not exist when it was to be saved.
    pub fn saved_resource(&self, reference: &ResourceReference) -> Option<&Value> {
        self.0.resources.iter().find(|entry| entry.is_for(reference))?.data.as_ref()
    }

    /// Whether a gardenlet before v1.141 wrote any of its Secrets.
    pub fn has_old_secrets(&self) -> bool {
        self.0.gardener.iter().any(secret::has_old_format)
    }

    /// Whether it has the `machine-state` entry.
    pub fn has_machines(&self) -> bool {
        self.machine_entries().next().is_some()
    }

    /// The saved machines, wherever a release of Gardener has put them.
    pub fn machines(&self, max_unpacked_bytes: u32) -> Result<MachineState> {
        let Some(holder) = self.machine_holders().next() else { return Ok(MachineState::default()) };
        let machines = MachineState::read(holder, max_unpacked_bytes).map_err(|it| it.in_object("the saved machines"));
        Ok(machines?.unwrap_or_default())
    }

    /// The data of the `machine-state` entry, and then each Worker's state that has machines.
    pub fn machine_holders(&self) -> impl Iterator<Item = &Value> {
        let workers = self.0.extensions.iter().filter(|entry| entry.kind == Worker::KIND.name);
        let states = workers.filter_map(|entry| entry.state.as_ref()).filter(|it| machine_state::has_machines(it));
        self.machine_entries().chain(states)
    }

    fn machine_entries(&self) -> impl Iterator<Item = &Value> {
        self.0.gardener.iter().filter(|entry| entry.r#type == MACHINE_STATE).map(|entry| &entry.data)
    }

    /// Whether it holds the state of any extension object of this kind.
    pub fn has_state_of(&self, kind: &Kind) -> bool {
        self.0.extensions.iter().any(|entry| entry.kind == kind.name)
    }

    /// How many Secrets it holds.
    pub fn secret_count(&self) -> usize {
        self.saved_secrets().count()
    }

    /// Every entry as JSON, with a label that shows none of its data, such as `secret ca-1a2b` or `Extension dns`.
    pub fn entries(&self) -> Vec<(String, Value)> {
        let mut entries = Vec::new();
        for entry in &self.0.gardener {
            let is_machines = entry.r#type == MACHINE_STATE;
            let label = if is_machines { MACHINE_STATE.to_owned() } else { format!("{} {}", entry.r#type, entry.name) };
            entries.push((label, json::to_value(entry)));
        }
        for entry in &self.0.extensions {
            entries.push((extension_label(entry), json::to_value(entry)));
        }
        for entry in &self.0.resources {
            entries.push((format!("{} {}", entry.kind, entry.name), json::to_value(entry)));
        }
        entries
    }

    /// The label and the size in bytes of every entry, the largest first.
    pub fn entry_sizes(&self) -> Vec<(String, usize)> {
        let mut sizes: Vec<_> = self.entries().into_iter().map(|(label, entry)| (label, json::size(&entry))).collect();
        sizes.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
        sizes
    }
}

/// Storing a backup.
impl Content {
    /// The ShootState that holds this content, made from the existing one if there is one. It has no restore's mark.
    pub fn to_shoot_state(&self, shoot: &Meta, existing: Option<&Value>, now: Timestamp) -> Value {
        let mut changes = AnyObject::default();
        if existing.is_none() {
            changes.metadata = full::metadata(&shoot.key());
            if shoot.is_simulated() {
                changes.set_label(SIMULATED_LABEL, "true");
            }
        }
        changes.set_annotation(TIMESTAMP_ANNOTATION, &json::time(now));
        let mut base = existing.cloned().unwrap_or_else(|| full::empty_manifest(&ShootState::KIND));
        if let Some(Value::Object(annotations)) = base.get_mut("metadata").and_then(|it| it.get_mut("annotations")) {
            annotations.remove(RESTORED_ANNOTATION);
        }
        json::with(json::merged(base, &full::to_json(&changes)), "spec", json::to_value(&self.0))
    }

    /// The size in bytes of a ShootState of this name that holds nothing else.
    pub fn size_as_shoot_state(&self, key: &Key, now: Timestamp) -> usize {
        let named = full::to_json(&AnyObject::named(key));
        json::size(&self.to_shoot_state(&Meta::default(), Some(&named), now))
    }

    /// Whether writing one over the other would change anything.
    pub fn differs_from(&self, other: &Self) -> bool {
        full::to_json(&self.0) != full::to_json(&other.0)
    }

    /// A hash that is equal for contents that do not differ. History names its versions by it.
    pub fn digest(&self) -> String {
        sha256(&full::to_json(&self.0).to_string())
    }
}

/// Names an extension's entry without showing its state.
pub(super) fn extension_label(entry: &ExtensionEntry) -> String {
    format!("{} {}", entry.kind, entry.name)
}

fn sorted_by_name<T: Typed>(objects: &[T]) -> Vec<&T> {
    let mut sorted: Vec<&T> = objects.iter().collect();
    sorted.sort_unstable_by_key(|object| object.name());
    sorted
}

fn upsert<Entry>(list: &mut Vec<Entry>, entries: Vec<Entry>, is_namesake: fn(&Entry, &Entry) -> bool) {
    for entry in entries {
        match list.iter_mut().find(|old| is_namesake(old, &entry)) {
            Some(old) => *old = entry,
            None => list.push(entry),
        }
    }
}
