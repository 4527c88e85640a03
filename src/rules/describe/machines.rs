//! The part of a Shoot's tree below its Worker.

use super::node::{Node, fold};
use crate::{
    resources::{
        full::machines::MachinePhase,
        machines::{Machine, MachineDeployment, MachineSet},
    },
    rules::{
        fleet::Health,
        machine_tree::{Branch, MachineTree},
        worker_state::{failure, health, progress},
    },
};

/// A node for each MachineDeployment with its machines, and then the machines that belong to none.
pub fn nodes(tree: &MachineTree<MachineDeployment, MachineSet, Machine>) -> Vec<Node> {
    let deployment = |Branch { deployment, machines, .. }: &Branch<MachineDeployment, MachineSet, Machine>| {
        Node::new("MachineDeployment", &deployment.metadata.name, health(deployment), progress(deployment))
            .with(fold(machines.iter().map(|it| machine(it, Some(deployment)))))
    };
    tree.branches.iter().map(deployment).chain(fold(tree.unassigned.iter().map(|it| machine(it, None)))).collect()
}

fn machine(machine: &Machine, deployment: Option<&MachineDeployment>) -> Node {
    let name = &machine.metadata.name;
    let phase = machine.status.current_status.phase.as_str();
    let failed = failure(machine, deployment);
    let health = if failed.is_some() { Health::Unhealthy } else { health_in(phase) };
    if health == Health::Healthy {
        return Node::new("Machine", name, health, phase);
    }
    let operation = failed.unwrap_or(&machine.status.last_operation);
    // A cloud often names the machine in its message, which would keep alike ones apart.
    let message = operation.description.replace(name, "<machine>");
    Node::new("Machine", name, health, if phase.is_empty() { "not created yet" } else { phase }).saying(&message)
}

/// What a phase says about a machine. The view keeps the phase as text, so that one we do not know can be shown.
fn health_in(phase: &str) -> Health {
    match serde_json::from_value(phase.into()).unwrap_or(MachinePhase::Other) {
        MachinePhase::Running | MachinePhase::Available => Health::Healthy,
        MachinePhase::Failed | MachinePhase::CrashLoopBackOff => Health::Unhealthy,
        MachinePhase::Unknown => Health::Unknown,
        MachinePhase::Pending | MachinePhase::Terminating | MachinePhase::Other => Health::Progressing,
    }
}
