//! The saved form of a Shoot's machines, from which a Worker restores them on another seed.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::machine_tree::{Branch, MachineTree};
use crate::{
    error::{Error, Result},
    resources::{
        Parsed, View,
        full::{self, machines::MachineStatus},
        json,
        machines::{Machine, MachineDeployment, MachineSet},
    },
};

/// The member that holds the state as plain JSON.
const PLAIN: &str = "machineDeployments";
/// The member that holds the state gzipped and in base64.
const COMPRESSED: &str = "state";

/// The machine objects of one control-plane namespace, each with its JSON, from which it is saved without loss.
#[derive(Clone, Debug, Default)]
pub struct MachineObjects {
    pub deployments: Vec<Parsed<MachineDeployment>>,
    pub sets: Vec<Parsed<MachineSet>>,
    pub machines: Vec<Parsed<Machine>>,
}

/// Where the state goes. Only the Worker's form keeps a Machine's `status.node`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    ShootState,
    WorkerStatus,
}

/// The saved machines of one Shoot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineState {
    #[serde(rename = "machineDeployments")]
    deployments: BTreeMap<String, StoredDeployment>,
}

/// One MachineDeployment as Gardener stores it, which is without what is zero or empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredDeployment {
    replicas: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    machine_sets: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    machines: Vec<Value>,
}

/// What was saved of one MachineDeployment. Its MachineSets and Machines are only carried.
#[derive(Clone, Copy, Debug)]
pub struct SavedDeployment<'a> {
    pub name: &'a str,
    pub replicas: u32,
    pub sets: &'a [Value],
    pub machines: &'a [Value],
}

/// What tells one saved Machine from another. A field that is missing from a damaged one is empty.
#[derive(Clone, Copy, Debug)]
pub struct MachineIdentity<'a> {
    pub name: &'a str,
    pub provider_id: &'a str,
}

impl<'a> MachineIdentity<'a> {
    /// Reads it from one of [`SavedDeployment::machines`].
    pub fn read(machine: &'a Value) -> Self {
        let text = |pointer| machine.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        Self { name: text("/metadata/name"), provider_id: text("/spec/providerID") }
    }
}

impl MachineState {
    /// Reads the plain or the compressed form. `None` if `holder` has neither, as with a provider's own state.
    pub fn read(holder: &Value, max_unpacked_bytes: u32) -> Result<Option<Self>> {
        let invalid = |field| {
            let limit = format!("{max_unpacked_bytes} bytes (limits.machineStateBytes)");
            Error::invalid(field, format!("must hold a machine state of at most {limit}"))
        };
        let plain = match holder.get(COMPRESSED).filter(|packed| !packed.is_null()) {
            Some(packed) => unpack(packed, max_unpacked_bytes).ok_or_else(|| invalid(COMPRESSED))?,
            None if holder.get(PLAIN).is_some() => holder.clone(),
            None => return Ok(None),
        };
        full::from_json(&MachineDeployment::KIND, plain).map(Some).map_err(|_| invalid(PLAIN))
    }

    /// The state of live objects. A MachineDeployment that has no MachineSet yet has nothing to save.
    pub fn from_objects(objects: &MachineObjects, form: Form) -> Self {
        let existing = objects.machines.iter().filter(|machine| machine.typed.is_worth_saving());
        let tree = MachineTree::new(&objects.deployments, &objects.sets, existing);
        let store_machine = |machine: &&Parsed<Machine>| {
            let node = Some(machine.typed.node()).filter(|node| form == Form::WorkerStatus && !node.is_empty());
            stored(machine, node)
        };
        let mut deployments = BTreeMap::new();
        for Branch { deployment, sets, machines } in tree.branches.iter().filter(|branch| !branch.sets.is_empty()) {
            let state = StoredDeployment {
                replicas: u32::try_from(deployment.typed.spec.replicas).ok().filter(|replicas| *replicas != 0),
                machine_sets: sets.iter().map(|set| stored(set, None)).collect(),
                machines: machines.iter().map(store_machine).collect(),
            };
            deployments.insert(deployment.typed.metadata.name.clone(), state);
        }
        Self { deployments }
    }

    /// The saved MachineDeployments, sorted by name.
    pub fn deployments(&self) -> impl Iterator<Item = SavedDeployment<'_>> {
        self.deployments.iter().map(|(name, state)| SavedDeployment {
            name,
            replicas: state.replicas.unwrap_or_default(),
            sets: &state.machine_sets,
            machines: &state.machines,
        })
    }

    /// Whether no MachineDeployment is saved.
    pub fn is_empty(&self) -> bool {
        self.deployments.is_empty()
    }

    /// How many MachineDeployments are saved.
    pub fn deployment_count(&self) -> usize {
        self.deployments.len()
    }

    /// The names of all saved Machines.
    pub fn machine_names(&self) -> impl Iterator<Item = &str> {
        self.deployments().flat_map(|it| it.machines).map(|machine| MachineIdentity::read(machine).name)
    }

    /// How many Machines are saved.
    pub fn machine_count(&self) -> usize {
        self.deployments().map(|it| it.machines.len()).sum()
    }

    /// A Worker's state with these machines in it, in the plain form. Its other members are the provider's, and stay.
    pub fn merged_into(self, worker_state: Option<&Value>) -> Map<String, Value> {
        let mut state = worker_state.and_then(Value::as_object).cloned().unwrap_or_default();
        state.remove(PLAIN);
        if !self.is_empty() {
            state.insert(PLAIN.into(), full::to_json(&self.deployments));
        }
        state
    }

    /// The `data` of a ShootState's `machine-state` entry. Equal states give equal bytes.
    pub fn compressed(&self) -> io::Result<Value> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        gzip.write_all(full::to_json(self).to_string().as_bytes())?;
        Ok(json!({COMPRESSED: BASE64_STANDARD.encode(gzip.finish()?)}))
    }
}

fn unpack(packed: &Value, max_bytes: u32) -> Option<Value> {
    let gzipped = BASE64_STANDARD.decode(packed.as_str()?).ok()?;
    let mut text = Vec::new();
    GzDecoder::new(gzipped.as_slice()).take(max_bytes.into()).read_to_end(&mut text).ok()?;
    serde_json::from_slice(&text).ok()
}

/// What is saved of a MachineSet or a Machine. It is copied from the JSON, so that no field of its spec is lost.
fn stored<K: View>(object: &Parsed<K>, node: Option<&str>) -> Value {
    let members = |part: &str| object.json.get(part).and_then(Value::as_object).cloned().unwrap_or_default();
    let mut metadata = members("metadata");
    metadata.retain(|name, _| ["name", "namespace", "labels", "annotations"].contains(&name.as_str()));
    let mut spec = members("spec");
    // Gardener leaves zero counts out.
    spec.retain(|_, value| *value != 0);
    let status = node.map(|node| MachineStatus { node: Some(node.to_owned()), ..MachineStatus::default() });
    json::without_nulls(json!({
        "apiVersion": K::KIND.api_version,
        "kind": K::KIND.name,
        "metadata": metadata,
        "spec": spec,
        "status": status,
    }))
}

/// Whether a Worker's state holds the compressed machines that a gardenlet puts there for a restore.
pub fn is_restore_input(worker_state: &Value) -> bool {
    // Every gzip stream starts with the same three bytes.
    worker_state.get(COMPRESSED).and_then(Value::as_str).is_some_and(|state| state.starts_with("H4sI"))
}

/// Whether a Worker's state holds machines, in either form.
pub fn has_machines(worker_state: &Value) -> bool {
    worker_state.get(PLAIN).is_some() || is_restore_input(worker_state)
}

/// Removes from a Worker's `status.state` the machines that its restore has read.
pub fn remove_restore_input(worker_state: &mut Option<Value>) {
    let Some(state) = worker_state.as_mut().filter(|state| is_restore_input(state)) else { return };
    if without_machines(state).is_none() {
        *worker_state = None;
    } else if let Some(members) = state.as_object_mut() {
        members.remove(COMPRESSED);
    }
}

/// What remains of a Worker's state without its machines, in either form.
pub fn without_machines(worker_state: &Value) -> Option<Value> {
    let mut rest = worker_state.as_object()?.clone();
    rest.remove(PLAIN);
    if is_restore_input(worker_state) {
        rest.remove(COMPRESSED);
    }
    (!rest.is_empty()).then_some(Value::Object(rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// Two deployments of two sets. Each machine is (set, owned, has a VM).
    fn objects(machines: &[(usize, (usize, bool, bool))]) -> MachineObjects {
        fn whole<K: View>(name: &str, deployment: usize, owner: Option<Value>, spec: &Value) -> Parsed<K> {
            let labels = json!({"name": format!("d{deployment}")});
            let metadata = json!({"name": name, "labels": labels, "ownerReferences": owner.map(|owner| [owner])});
            Parsed::decode(json!({"metadata": metadata, "spec": spec})).unwrap()
        }
        MachineObjects {
            deployments: (0..2).map(|d| whole(&format!("d{d}"), d, None, &json!({"replicas": 2}))).collect(),
            sets: (0..4).map(|s| whole(&format!("s{s}"), s / 2, None, &json!({}))).collect(),
            machines: (machines.iter())
                .map(|&(m, (s, owned, has_vm))| {
                    let owner = owned.then(|| json!({"kind": "MachineSet", "name": format!("s{s}")}));
                    whole(&format!("m{m}"), s / 2, owner, &json!({"providerID": has_vm.then_some("vm")}))
                })
                .collect(),
        }
    }

    fn any_machines() -> impl Strategy<Value = Vec<(usize, (usize, bool, bool))>> {
        prop::collection::vec((0..4_usize, any::<bool>(), any::<bool>()), 0..12)
            .prop_map(|machines| machines.into_iter().enumerate().collect::<Vec<_>>())
            .prop_shuffle()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn each_machine_with_a_vm_is_saved_once_under_its_deployment(machines in any_machines()) {
            let state = MachineState::from_objects(&objects(&machines), Form::ShootState);
            let mut saved: Vec<(String, String)> = (state.deployments())
                .flat_map(|entry| entry.machines.iter().map(move |m| (entry.name.to_owned(), json::key(m).name)))
                .collect();
            let mut expected: Vec<(String, String)> = (machines.iter().filter(|(_, (_, _, has_vm))| *has_vm))
                .map(|(m, (s, ..))| (format!("d{}", s / 2), format!("m{m}")))
                .collect();
            saved.sort();
            expected.sort();
            prop_assert_eq!(saved, expected);
        }

        #[test]
        fn the_order_of_the_lists_changes_no_byte(mut machines in any_machines()) {
            let shuffled = MachineState::from_objects(&objects(&machines), Form::ShootState);
            machines.sort_unstable();
            let mut reordered = objects(&machines);
            reordered.sets.reverse();
            reordered.deployments.reverse();
            let reordered = MachineState::from_objects(&reordered, Form::ShootState);
            prop_assert_eq!(shuffled.compressed().unwrap(), reordered.compressed().unwrap());
        }
    }

    #[test]
    fn machines_are_recognised_in_both_forms_and_other_members_survive() {
        let state = MachineState::from_objects(&objects(&[]), Form::WorkerStatus);
        assert_eq!(without_machines(&state.compressed().unwrap()), None);
        let merged = Value::from(state.merged_into(Some(&json!({"state": "ready", PLAIN: {"gone": {}}}))));
        assert_eq!(merged[PLAIN].as_object().unwrap().keys().collect::<Vec<_>>(), ["d0", "d1"]);
        assert_eq!(without_machines(&merged), Some(json!({"state": "ready"})));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_state_round_trips_in_both_forms(counts in prop::collection::btree_map("[a-z]{1,5}", 0..5_usize, 1..5)) {
            let saved = |count: usize| StoredDeployment {
                replicas: count.try_into().ok(),
                machine_sets: vec![json!({})],
                machines: vec![json!({"spec": {}}); count],
            };
            let deployments = counts.iter().map(|(name, count)| (name.clone(), saved(*count))).collect();
            let state = MachineState { deployments };
            for holder in [state.compressed().unwrap(), state.clone().merged_into(None).into()] {
                prop_assert_eq!(MachineState::read(&holder, u32::MAX), Ok(Some(state.clone())));
            }
        }
    }

    /// Backups are compared by their bytes, and other programs restore from them.
    #[test]
    fn the_same_machines_are_saved_as_the_same_bytes_in_every_release() {
        fn parse<K: View>(list: &Value) -> Vec<Parsed<K>> {
            list.as_array().unwrap().iter().map(|object| Parsed::decode(object.clone()).unwrap()).collect()
        }
        let live: Value = serde_json::from_str(include_str!("../../tests/golden/worker/machines.json")).unwrap();
        let objects = MachineObjects {
            deployments: parse(&live["deployments"]),
            sets: parse(&live["sets"]),
            machines: parse(&live["machines"]),
        };
        let saved = json!({
            "shootState": MachineState::from_objects(&objects, Form::ShootState).compressed().unwrap(),
            "workerStatus": MachineState::from_objects(&objects, Form::WorkerStatus).merged_into(None),
        });
        expect_test::expect_file!["../../tests/golden/worker/saved.json"].assert_eq(&format!("{saved:#}\n"));
    }

    #[test]
    fn only_the_input_of_a_restore_is_removed() {
        for (before, after) in [
            (json!({COMPRESSED: "H4sI"}), None),
            (json!({COMPRESSED: "H4sI", "own": 1}), Some(json!({"own": 1}))),
            (json!({COMPRESSED: "ready"}), Some(json!({COMPRESSED: "ready"}))),
        ] {
            let mut state = Some(before);
            remove_restore_input(&mut state);
            assert_eq!(state, after);
        }
    }

    #[test]
    fn a_damaged_state_is_not_an_empty_one() {
        assert_eq!(MachineState::read(&json!({"own": 1}), u32::MAX), Ok(None));
        assert_eq!(MachineState::read(&json!({PLAIN: null}), u32::MAX), Ok(Some(MachineState::default())));
        let whole = MachineState::from_objects(&objects(&[]), Form::ShootState).compressed().unwrap();
        assert!(MachineState::read(&whole, 10).is_err());
        for damaged in [
            json!({COMPRESSED: "H4sIAAAA"}),
            json!({COMPRESSED: 1}),
            json!({PLAIN: []}),
            json!({PLAIN: {"d": {"machines": "m"}}}),
        ] {
            assert!(MachineState::read(&damaged, u32::MAX).is_err(), "{damaged}");
        }
    }
}
