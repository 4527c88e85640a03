//! The part of a Shoot's tree below its Worker.

use super::{Node, fold};
use crate::{
    resources::machines::{Machine, MachineDeployment, MachineSet},
    rules::{
        fleet::Health,
        machine_tree::{Branch, MachineTree},
        worker_state::{failure, health, progress},
    },
};

pub fn nodes(tree: &MachineTree<MachineDeployment, MachineSet, Machine>) -> Vec<Node> {
    let deployment = |Branch { deployment, machines, .. }: &Branch<MachineDeployment, MachineSet, Machine>| {
        Node::new("MachineDeployment", &deployment.metadata.name, health(deployment), progress(deployment))
            .with(fold(machines.iter().map(|it| machine(it, Some(deployment)))))
    };
    tree.branches.iter().map(deployment).chain(fold(tree.unassigned.iter().map(|it| machine(it, None)))).collect()
}

fn machine(machine: &Machine, deployment: Option<&MachineDeployment>) -> Node {
    let (name, phase) = (&machine.metadata.name, machine.status.current_status.phase.as_str());
    let (health, operation) = match (failure(machine, deployment), phase) {
        (Some(failed), _) => (Health::Unhealthy, failed),
        (None, "Running" | "Available") => return Node::new("Machine", name, Health::Healthy, phase),
        (None, "Failed" | "CrashLoopBackOff") => (Health::Unhealthy, &machine.status.last_operation),
        (None, "Unknown") => (Health::Unknown, &machine.status.last_operation),
        (None, _) => (Health::Progressing, &machine.status.last_operation),
    };
    // A cloud often names the machine in its message, which would keep alike ones apart.
    let message = operation.description.replace(name, "<machine>");
    Node::new("Machine", name, health, if phase.is_empty() { "not created yet" } else { phase }).saying(&message)
}
