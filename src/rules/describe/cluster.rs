//! A KKP Cluster's tree.

use super::{Node, fold};
use crate::{
    resources::kubermatic::{Cluster, DOWN, UP},
    rules::{
        fleet::{Health, facets},
        kubermatic::lifecycle,
    },
};

pub fn tree(cluster: &Cluster, seed: &str, kkp_version: Option<&str>) -> Node {
    let (facets, waiting_for) =
        (facets::of_cluster(cluster, seed, kkp_version), lifecycle::waiting_for(cluster, kkp_version));
    let is_initialized = waiting_for.is_empty();
    let initialization = if is_initialized {
        Node::new("Initialization", "", Health::Healthy, "done")
    } else {
        Node::new("Initialization", "", Health::Progressing, "not done")
            .with(waiting_for.iter().map(|cause| Node::new("Requirement", "", Health::Progressing, cause)))
    };
    let required = lifecycle::unhealthy_components(cluster);
    let component = |(name, status): (String, String)| {
        let (health, summary) = match status.as_str() {
            UP => (Health::Healthy, "up"),
            DOWN if required.contains(&name.as_str()) => (Health::Unhealthy, "down"),
            DOWN => (Health::Progressing, "down"),
            _ => (Health::Progressing, "provisioning"),
        };
        Node::new("Component", &name, health, summary)
    };
    let components =
        lifecycle::shown_health(cluster.status.extended_health.clone(), is_initialized).into_iter().map(component);
    let (up, others): (Vec<Node>, Vec<Node>) = components.partition(|node| node.health == Health::Healthy);
    let behind =
        lifecycle::missing_conditions(cluster, kkp_version).into_iter().filter(|_| is_initialized).map(|r#type| {
            let message = cluster.status.conditions.get(r#type).map_or("", |condition| &condition.message);
            Node::new("Condition", r#type, Health::Progressing, "not True at the running version of KKP")
                .saying(message)
        });
    let paused = if cluster.spec.pause { ", paused" } else { "" };
    Node::new("Cluster", &cluster.metadata.name, facets.health, format!("{}{paused} on seed {seed}", facets.state))
        .with([initialization].into_iter().chain(others).chain(fold(up)).chain(behind))
}
