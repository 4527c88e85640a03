//! Keeps a simulated MachineSet at its count.

use serde_json::{Value, json};

use super::{
    machines::{failures, is_available},
    round::{Round, belongs_to},
};
use crate::{
    error::Result,
    landscape::writer::Part,
    resources::{
        Object, SIMULATED_LABEL, Whole, json,
        machines::{MCM_FINALIZER, Machine, MachineSet},
    },
    rules::metadata::controller_reference,
};

const PRIORITY: &str = "/metadata/annotations/machinepriority.machine.sapcloud.io";
const DEFAULT_PRIORITY: i32 = 3;
/// So that a slip of the finger does not fill the sandbox's etcd.
const MAX_MACHINES: usize = 500;

impl Round<'_> {
    pub fn machines_of(&self, set: &Whole<MachineSet>) -> Vec<&Whole<Machine>> {
        self.objects.machines.iter().filter(|machine| belongs_to(machine, set)).collect()
    }

    pub async fn run_set(&self, set: &Whole<MachineSet>) -> Result<()> {
        let (metadata, machines) = (&set.view.metadata, self.machines_of(set));
        if metadata.is_deleting() && machines.is_empty() {
            return self.release(set).await;
        }
        self.hold(set).await?;
        let owned = json!({"metadata": {"ownerReferences": [controller_reference(&set.view, true)]}});
        for machine in &machines {
            self.patch(machine, Part::Main, &owned).await?;
        }

        let wanted = if metadata.is_deleting() { 0 } else { usize::try_from(set.view.spec.replicas).unwrap_or(0) };
        let mut active: Vec<_> = machines.iter().filter(|machine| !machine.view.metadata.is_deleting()).collect();
        active.sort_by_key(|machine| {
            let priority = json::text(&machine.json, PRIORITY).parse().unwrap_or(DEFAULT_PRIORITY);
            (priority, is_available(&machine.view), machine.view.metadata.creation_timestamp)
        });
        for machine in active.iter().take(active.len().saturating_sub(wanted)) {
            self.plane.delete(&Machine::KIND, &machine.view.metadata.name).await?;
        }
        for _ in active.len()..wanted.min(MAX_MACHINES) {
            let suffix: String = std::iter::repeat_with(fastrand::lowercase).take(5).collect();
            self.plane
                .create(&Machine::KIND, &format!("{}-{suffix}", metadata.name), &new_machine(set, &owned))
                .await?;
        }

        let available = machines.iter().filter(|machine| is_available(&machine.view)).count();
        let status = json!({
            "observedGeneration": metadata.generation, "replicas": machines.len(), "readyReplicas": available,
            "availableReplicas": available, "failedMachines": failures(&machines),
        });
        self.patch(set, Part::Status, &json!({"status": status})).await
    }
}

fn new_machine(set: &Whole<MachineSet>, owned: &Value) -> Value {
    let template = set.json.pointer("/spec/template").cloned().unwrap_or_default();
    let marks = json!({"metadata": {"labels": {SIMULATED_LABEL: "true"}, "finalizers": [MCM_FINALIZER]}});
    json::merged(json::merged(template, owned), &marks)
}
