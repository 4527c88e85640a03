//! The machines in a KKP Cluster's tree.

use jiff::Timestamp;

use super::node::{Node, Role, fold, health_at};
use crate::{
    resources::user_machines::UserMachine,
    rules::{attention::Attention, fleet::Health},
};

/// Machines that differ in their error are not folded, and a user cluster can hold any number.
const MAX_UNWELL: usize = 100;

/// One node for all machines, with those that are alike folded into one child.
pub fn tree(machines: &[UserMachine], now: Timestamp) -> Node {
    let leaves = machines.iter().map(|machine| leaf(machine, now));
    let (joined, mut unwell): (Vec<Node>, Vec<Node>) = leaves.partition(|leaf| leaf.health == Health::Healthy);
    let summary = format!("{}/{} joined", joined.len(), machines.len());
    unwell.sort_by_key(|leaf| std::cmp::Reverse(leaf.health));
    let health = unwell.first().map_or(Health::Healthy, |worst| worst.health);
    unwell.truncate(MAX_UNWELL);
    Node::new("Machines", "", health, summary).in_role(Role::Aside).with(fold(unwell)).with(fold(joined))
}

/// Says why the machines are not in the tree.
pub fn not_read(reason: &str) -> Node {
    Node::new("Machines", "", Health::Unknown, "not read").saying(reason).in_role(Role::Aside)
}

fn leaf(UserMachine { metadata, spec, status }: &UserMachine, now: Timestamp) -> Node {
    let node = |health, summary: &str| Node::new("Machine", &metadata.name, health, summary);
    let waiting = |summary, since| node(health_at(Attention::under_way("", since, now).level), summary).since(since);
    if let Some(message) = status.error_message.as_ref().or(status.error_reason.as_ref()) {
        return node(Health::Unhealthy, status.error_reason.as_deref().unwrap_or("failed")).explained_by(message);
    }
    match (&status.node_ref, metadata.deletion_timestamp) {
        (_, Some(deleted)) => waiting("is being removed", Some(deleted)),
        (None, None) => waiting("has not joined", metadata.creation_timestamp),
        (Some(_), None) => node(Health::Healthy, &format!("joined, kubelet {}", spec.versions.kubelet)),
    }
}
