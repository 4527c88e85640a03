//! A KKP Cluster's tree.

use super::node::{Node, fold};
use crate::{
    resources::kubermatic::{Cluster, ComponentHealth},
    rules::{
        fleet::{Health, facets},
        kubermatic::lifecycle,
    },
};

/// The whole tree of a Cluster on `seed`. `kkp_version` is that of the running KKP.
pub fn tree(cluster: &Cluster, seed: &str, kkp_version: Option<&str>) -> Node {
    let facets = facets::of_cluster(cluster, seed, kkp_version);
    let waiting_for = lifecycle::waiting_for(cluster, kkp_version);
    let is_initialized = waiting_for.is_empty();
    // Until then, the missing conditions are among the requirements of the initialisation.
    let conditions = if is_initialized { missing_conditions(cluster, kkp_version) } else { Vec::new() };
    let paused = if cluster.spec.pause { ", paused" } else { "" };
    Node::new("Cluster", &cluster.metadata.name, facets.health, format!("{}{paused} on seed {seed}", facets.state))
        .with([initialization(&waiting_for)])
        .with(components(cluster, is_initialized))
        .with(conditions)
}

fn initialization(waiting_for: &[String]) -> Node {
    if waiting_for.is_empty() {
        return Node::new("Initialization", "", Health::Healthy, "done");
    }
    let requirements = waiting_for.iter().map(|cause| Node::new("Requirement", "", Health::Progressing, cause));
    Node::new("Initialization", "", Health::Progressing, "not done").with(requirements)
}

/// A node for each component that is not up, and one for all that are.
fn components(cluster: &Cluster, is_initialized: bool) -> Vec<Node> {
    let required = lifecycle::unhealthy_components(cluster);
    let node = |(name, health): (String, ComponentHealth)| {
        let component = |health, summary| Node::new("Component", &name, health, summary);
        match health {
            ComponentHealth::Up => component(Health::Healthy, "up"),
            ComponentHealth::Down if required.contains(&name.as_str()) => component(Health::Unhealthy, "down"),
            ComponentHealth::Down => component(Health::Progressing, "down"),
            ComponentHealth::Provisioning | ComponentHealth::Other(_) => component(Health::Progressing, "provisioning"),
        }
    };
    let nodes = lifecycle::shown_health(cluster.status.extended_health.clone(), is_initialized).into_iter().map(node);
    let (up, others): (Vec<Node>, Vec<Node>) = nodes.partition(|node| node.health == Health::Healthy);
    [others, fold(up)].concat()
}

fn missing_conditions(cluster: &Cluster, kkp_version: Option<&str>) -> Vec<Node> {
    let node = |r#type: &str| {
        let message = cluster.status.conditions.get(r#type).map_or("", |condition| &condition.message);
        Node::new("Condition", r#type, Health::Progressing, "not True at the running version of KKP").saying(message)
    };
    lifecycle::missing_conditions(cluster, kkp_version).into_iter().map(node).collect()
}
