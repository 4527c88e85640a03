//! The part of a Shoot's tree below its Worker.

use jiff::Timestamp;

use super::node::{Node, fold, health_at};
use crate::{
    resources::machines::{Machine, MachineDeployment, MachineSet},
    rules::{
        attention,
        fleet::Health,
        machine_tree::{Branch, MachineTree},
        worker_state::{failure, health, progress},
    },
};

/// A node for each MachineDeployment with its machines, and then the machines that belong to none.
pub fn nodes(tree: &MachineTree<MachineDeployment, MachineSet, Machine>, now: Timestamp) -> Vec<Node> {
    let branch = |Branch { deployment, machines, .. }: &Branch<MachineDeployment, MachineSet, Machine>| {
        machine_deployment(deployment).with(fold(machines.iter().map(|it| machine(it, Some(deployment), now))))
    };
    tree.branches.iter().map(branch).chain(fold(tree.unassigned.iter().map(|it| machine(it, None, now)))).collect()
}

fn machine_deployment(deployment: &MachineDeployment) -> Node {
    let node = |health, summary| Node::new("MachineDeployment", &deployment.metadata.name, health, summary);
    match attention::machines::fault(deployment) {
        Some(fault) => {
            node(Health::Unhealthy, format!("{}; {} is {}", progress(deployment), fault.r#type, fault.status))
                .explained_by(&fault.message)
                .since(fault.last_transition_time)
        }
        None => node(health(deployment), progress(deployment)),
    }
}

fn machine(machine: &Machine, deployment: Option<&MachineDeployment>, now: Timestamp) -> Node {
    let name = &machine.metadata.name;
    let failed = failure(machine, deployment);
    let summary = match (machine.status.current_status.phase.as_str(), machine.spec.provider_id.as_str()) {
        ("", "") => "not created yet",
        ("", _) => "has a VM, and no status",
        (phase, _) => phase,
    };
    let Some(signal) = attention::machines::judge(machine, failed, now) else {
        return Node::new("Machine", name, Health::Healthy, summary);
    };
    let operation = failed.unwrap_or(&machine.status.last_operation);
    let words = match (operation.description.as_str(), machine.spec.provider_id.as_str()) {
        ("", "") => String::new(),
        ("", provider_id) => format!("Its provider ID is {provider_id}."),
        // A cloud often names the machine in its message, which would keep alike ones apart.
        (description, _) => description.replace(name, "<machine>"),
    };
    Node::new("Machine", name, health_at(signal.level), summary)
        .explained_by(&words)
        .with_codes(std::slice::from_ref(&operation.error_code))
        .since(signal.since)
}
