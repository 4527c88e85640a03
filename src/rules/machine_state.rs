//! The saved form of a Shoot's machines, from which a Worker restores them on another seed.

use std::io::{self, Read, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Map, Value, json};

use super::machine_tree::MachineTree;
use crate::{
    error::{Error, Result},
    resources::{
        Object, Whole, json,
        machines::{Machine, MachineDeployment, MachineSet, NODE_LABEL},
    },
};

/// The member that holds the state when it is plain, and the one when it is compressed.
const PLAIN: &str = "machineDeployments";
const COMPRESSED: &str = "state";

/// The machine objects of one control-plane namespace.
#[derive(Clone, Debug, Default)]
pub struct MachineObjects {
    pub deployments: Vec<Whole<MachineDeployment>>,
    pub sets: Vec<Whole<MachineSet>>,
    pub machines: Vec<Whole<Machine>>,
}

/// Where the state goes. Only the Worker's form keeps a Machine's `status.node`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    ShootState,
    WorkerStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MachineState {
    deployments: Map<String, Value>,
}

/// What was saved of one MachineDeployment.
#[derive(Clone, Copy, Debug)]
pub struct SavedDeployment<'a> {
    pub name: &'a str,
    pub replicas: u32,
    pub sets: &'a [Value],
    pub machines: &'a [Value],
}

impl MachineState {
    /// Reads either form. `None` if `holder` has neither, as with a provider's own state.
    pub fn read(holder: &Value, max_unpacked_bytes: u32) -> Result<Option<Self>> {
        let unpack = |packed: &Value| -> Option<Value> {
            let (bytes, mut text) = (BASE64_STANDARD.decode(packed.as_str()?).ok()?, Vec::new());
            GzDecoder::new(bytes.as_slice()).take(max_unpacked_bytes.into()).read_to_end(&mut text).ok()?;
            serde_json::from_slice(&text).ok()
        };
        let invalid = |field| {
            Error::invalid(
                field,
                format!("must hold a machine state of at most {max_unpacked_bytes} bytes (limits.machineStateBytes)"),
            )
        };
        let state = match json::member(holder, &format!("/{COMPRESSED}")) {
            Some(packed) => unpack(packed).ok_or_else(|| invalid(COMPRESSED))?,
            None if holder.get(PLAIN).is_some() => holder.clone(),
            None => return Ok(None),
        };
        let deployments =
            json::member(&state, &format!("/{PLAIN}")).map(|all| all.as_object().ok_or_else(|| invalid(PLAIN)));
        Ok(Some(Self { deployments: deployments.transpose()?.cloned().unwrap_or_default() }))
    }

    pub fn deployments(&self) -> impl Iterator<Item = SavedDeployment<'_>> {
        self.deployments.iter().map(|(name, state)| SavedDeployment {
            name,
            replicas: state
                .get("replicas")
                .and_then(Value::as_u64)
                .and_then(|count| count.try_into().ok())
                .unwrap_or_default(),
            sets: json::items(state, "/machineSets"),
            machines: json::items(state, "/machines"),
        })
    }

    pub fn of(objects: &MachineObjects, form: Form) -> Self {
        let existing = objects.machines.iter().filter(|machine| machine.view.is_worth_saving());
        let tree = MachineTree::new(&objects.deployments, &objects.sets, existing);
        let saved_machine = |machine: &Whole<Machine>| {
            let node = Some(machine.view.node()).filter(|node| form == Form::WorkerStatus && !node.is_empty());
            saved(machine, node.map(|node| json!({"node": node})).as_ref())
        };
        let deployments = tree.branches.iter().filter(|branch| !branch.sets.is_empty()).map(|branch| {
            let deployment = &branch.deployment.view;
            let machines: Vec<Value> = branch.machines.iter().copied().map(saved_machine).collect();
            let state = json!({
                "replicas": Some(deployment.spec.replicas).filter(|replicas| *replicas != 0),
                "machineSets": branch.sets.iter().map(|set| saved(set, None)).collect::<Vec<_>>(),
                "machines": Some(machines).filter(|machines| !machines.is_empty()),
            });
            (deployment.metadata.name.clone(), json::without_nulls(state))
        });
        Self { deployments: deployments.collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.deployments.is_empty()
    }

    pub fn deployment_count(&self) -> usize {
        self.deployments.len()
    }

    pub fn machine_names(&self) -> impl Iterator<Item = &str> {
        self.deployments().flat_map(|it| it.machines).map(|machine| json::text(machine, "/metadata/name"))
    }

    pub fn machine_count(&self) -> usize {
        self.deployments.values().map(|state| json::items(state, "/machines").len()).sum()
    }

    /// `worker_state` with these machines in it, as plain JSON. Other members are the provider's.
    pub fn merged_into(self, worker_state: Option<&Value>) -> Map<String, Value> {
        let mut state = worker_state.and_then(Value::as_object).cloned().unwrap_or_default();
        state.remove(PLAIN);
        if !self.is_empty() {
            state.insert(PLAIN.into(), self.deployments.into());
        }
        state
    }

    /// The `data` of a ShootState's `machine-state` entry. Equal states give equal bytes.
    pub fn compressed(&self) -> io::Result<Value> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        gzip.write_all(&serde_json::to_vec(&json!({PLAIN: self.deployments}))?)?;
        Ok(json!({COMPRESSED: BASE64_STANDARD.encode(gzip.finish()?)}))
    }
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

/// The merge patch for a Worker's status that removes what its restore has read.
pub fn without_restore_input(worker: &Value) -> Option<Value> {
    let state = json::member(worker, "/status/state").filter(|state| is_restore_input(state))?;
    let rest = without_machines(state).map(|_| json!({COMPRESSED: null}));
    Some(json!({"status": {"state": rest}}))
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

/// A saved object as today's CRDs take it: they know a Machine's Node by label, and have no `status.node`.
pub fn restorable(saved: &Value) -> Value {
    let mut object = json::merged(saved.clone(), &json!({"status": null}));
    if let Some(node) = json::member(saved, "/status/node") {
        object = json::merged(object, &json!({"metadata": {"labels": {NODE_LABEL: node}}}));
    }
    object
}

fn saved<K: Object>(object: &Whole<K>, status: Option<&Value>) -> Value {
    let metadata = |name: &str| object.json.get("metadata").and_then(|metadata| metadata.get(name));
    let mut spec = object.json.get("spec").and_then(Value::as_object).cloned().unwrap_or_default();
    // Gardener leaves zero counts out.
    spec.retain(|_, value| *value != 0);
    json!({
        "apiVersion": K::KIND.api_version,
        "kind": K::KIND.name,
        "metadata": {
            "name": metadata("name"),
            "namespace": metadata("namespace"),
            "labels": metadata("labels"),
            "annotations": metadata("annotations"),
        },
        "spec": spec,
        "status": status,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// Two deployments of two sets. Each machine is (set, owned, has a VM).
    fn objects(machines: &[(usize, (usize, bool, bool))]) -> MachineObjects {
        fn whole<K: Object>(name: &str, deployment: usize, owner: Option<Value>, spec: &Value) -> Whole<K> {
            let labels = json!({"name": format!("d{deployment}")});
            let metadata = json!({"name": name, "labels": labels, "ownerReferences": owner.map(|owner| [owner])});
            Whole::decode(json!({"metadata": metadata, "spec": spec})).unwrap()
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
            let state = MachineState::of(&objects(&machines), Form::ShootState);
            let mut saved: Vec<(String, String)> = (state.deployments.iter())
                .flat_map(|(name, entry)| json::items(entry, "/machines").iter().map(|m| (name.clone(), json::key(m).name)))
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
            let shuffled = MachineState::of(&objects(&machines), Form::ShootState);
            machines.sort_unstable();
            let mut reordered = objects(&machines);
            reordered.sets.reverse();
            reordered.deployments.reverse();
            let reordered = MachineState::of(&reordered, Form::ShootState);
            prop_assert_eq!(shuffled.compressed().unwrap(), reordered.compressed().unwrap());
        }
    }

    #[test]
    fn machines_are_recognised_in_both_forms_and_other_members_survive() {
        let state = MachineState::of(&objects(&[]), Form::WorkerStatus);
        assert_eq!(without_machines(&state.compressed().unwrap()), None);
        let merged = Value::from(state.merged_into(Some(&json!({"state": "ready", PLAIN: {"gone": {}}}))));
        assert_eq!(merged[PLAIN].as_object().unwrap().keys().collect::<Vec<_>>(), ["d0", "d1"]);
        assert_eq!(without_machines(&merged), Some(json!({"state": "ready"})));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_state_round_trips_in_both_forms(counts in prop::collection::btree_map("[a-z]{1,5}", 0..5_usize, 1..5)) {
            let saved = |count: usize| json!({"replicas": count, "machineSets": [{}], "machines": vec![json!({"spec": {}}); count]});
            let state = MachineState { deployments: counts.iter().map(|(name, count)| (name.clone(), saved(*count))).collect() };
            for holder in [state.compressed().unwrap(), state.clone().merged_into(None).into()] {
                prop_assert_eq!(MachineState::read(&holder, u32::MAX), Ok(Some(state.clone())));
            }
        }
    }

    #[test]
    fn a_damaged_state_is_not_an_empty_one() {
        assert_eq!(MachineState::read(&json!({"own": 1}), u32::MAX), Ok(None));
        assert_eq!(MachineState::read(&json!({PLAIN: null}), u32::MAX), Ok(Some(MachineState::default())));
        let whole = MachineState::of(&objects(&[]), Form::ShootState).compressed().unwrap();
        assert!(MachineState::read(&whole, 10).is_err());
        for damaged in [json!({COMPRESSED: "H4sIAAAA"}), json!({COMPRESSED: 1}), json!({PLAIN: []})] {
            assert!(MachineState::read(&damaged, u32::MAX).is_err(), "{damaged}");
        }
    }
}
