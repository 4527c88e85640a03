//! Keeps a simulated MachineSet at its count.

use std::iter;

use super::{
    machines::{count, count_available, failures, is_available},
    ownership::{Templated, adopt, create_from},
    pass::{McmPass, claim},
};
use crate::{
    error::Result,
    landscape::writer::Part,
    resources::{
        Parsed,
        full::{
            Typed,
            machines::{Machine, MachineSet},
        },
    },
    sandbox::stand_ins::listed,
};

/// The Machines with the lowest number are deleted first.
const PRIORITY_ANNOTATION: &str = "machinepriority.machine.sapcloud.io";
const DEFAULT_PRIORITY: i32 = 3;
/// So that a slip of the finger does not fill the sandbox's etcd.
const MAX_MACHINES: usize = 500;

/// Adopts, deletes and creates Machines until the set has its count, and reports on them.
pub async fn reconcile(pass: &McmPass<'_>, parsed: &Parsed<MachineSet>) -> Result<()> {
    let set = &parsed.typed;
    let machines = pass.machines_of(set);
    if set.is_deleting() && machines.is_empty() {
        return pass.release(set).await;
    }
    pass.claim(set).await?;
    for machine in &machines {
        listed::edit(pass.client, *machine, Part::Main, &|live| adopt(live, set)).await?;
    }

    let wanted = if set.is_deleting() { 0 } else { usize::try_from(set.spec.replicas).unwrap_or(0) };
    let active = in_order_of_deletion(&machines);
    for machine in active.iter().take(active.len().saturating_sub(wanted)) {
        listed::delete(pass.client, *machine).await?;
    }
    for _ in active.len()..wanted.min(MAX_MACHINES) {
        create_machine(pass, parsed).await?;
    }

    let set_status = |live: &mut MachineSet| {
        live.status.observed_generation = set.metadata.generation;
        live.status.replicas = Some(count(&machines));
        live.status.ready_replicas = Some(count_available(&machines));
        live.status.available_replicas = live.status.ready_replicas;
        live.status.failed_machines = failures(&machines);
    };
    listed::edit(pass.client, set, Part::Status, &set_status).await
}

/// The Machines whose deletion has not begun, with the most expendable first.
fn in_order_of_deletion<'a>(machines: &[&'a Machine]) -> Vec<&'a Machine> {
    let mut active: Vec<&Machine> = machines.iter().copied().filter(|machine| !machine.is_deleting()).collect();
    active.sort_by_key(|machine| {
        let priority = machine.annotation(PRIORITY_ANNOTATION).and_then(|priority| priority.parse().ok());
        let created = machine.metadata.creation_timestamp.as_ref().map(|time| time.0);
        (priority.unwrap_or(DEFAULT_PRIORITY), is_available(machine), created)
    });
    active
}

async fn create_machine(pass: &McmPass<'_>, set: &Parsed<MachineSet>) -> Result<()> {
    let suffix: String = iter::repeat_with(fastrand::lowercase).take(5).collect();
    let name = format!("{}-{suffix}", set.typed.name());
    let complete = |machine: &mut Machine| {
        adopt(machine, &set.typed);
        claim(machine);
    };
    create_from(pass.client, &name, Templated::read(set)?.spec.template, &complete).await
}
