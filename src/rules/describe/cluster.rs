//! A KKP Cluster's tree.

use jiff::Timestamp;

use super::node::{Node, Role, fold, health_at};
use crate::{
    resources::{
        Excerpt,
        kubermatic::{Cluster, ComponentHealth, Condition},
    },
    rules::{
        attention::{self, Attention, cluster::Topic},
        fleet::{Health, facets},
        kubermatic::lifecycle::{self, SEED_RESOURCES_UP_TO_DATE},
    },
};

/// What is known of a Cluster beside the Cluster itself.
#[derive(Debug)]
pub struct Surroundings<'a> {
    pub seed: &'a str,
    /// That of the running KKP.
    pub kkp_version: Option<&'a str>,
    /// The nodes of the Deployments and StatefulSets in its namespace, as far as they could be listed.
    pub workloads: Vec<Node>,
}

/// The whole tree of a Cluster. `attention` is what its row says.
pub fn tree(cluster: &Cluster, around: &Surroundings<'_>, attention: &Attention, now: Timestamp) -> Node {
    let Surroundings { seed, kkp_version, .. } = *around;
    let facets = facets::of_cluster(cluster, seed, kkp_version);
    let waiting_for = lifecycle::waiting_for(cluster, kkp_version);
    let is_initialized = waiting_for.is_empty();
    // Components have nodes of their own, with their workloads.
    let signals = attention::cluster::signals(cluster, kkp_version, now).into_iter();
    let signals = signals.filter(|(topic, _)| !matches!(topic, Topic::Component | Topic::Condition));
    let signal = |(topic, signal): (Topic, Attention)| Node::for_signal(topic.into(), &signal);
    let paused = if cluster.spec.pause { ", paused" } else { "" };
    let summary = format!("{}{paused} on seed {seed}", facets.state);
    Node::root("Cluster", &cluster.metadata.name, attention, summary)
        .with(signals.map(signal))
        .with(components(cluster, is_initialized, &around.workloads))
        .with([initialization(&waiting_for)])
        .with(rollout(cluster))
        .with(ownership(cluster))
        .with(versions(cluster))
        .with(conditions(cluster, kkp_version, is_initialized, now))
}

fn ownership(cluster: &Cluster) -> Option<Node> {
    let owner = Excerpt::from(cluster.owner());
    let summary =
        if owner.is_empty() { "no owner is recorded".to_owned() } else { format!("the Cluster belongs to {owner}") };
    (!cluster.project().is_empty()).then(|| Node::new("Project", cluster.project(), Health::Healthy, summary))
}

/// The version that each component runs, which during an update is not yet that of the spec.
fn versions(cluster: &Cluster) -> Option<Node> {
    let running = cluster.running_versions();
    let parts: Vec<String> = running.by_component().map(|(name, version)| format!("{name} {version:.40}")).collect();
    (!parts.is_empty()).then(|| Node::new("Versions", "", Health::Healthy, parts.join(", ")))
}

fn initialization(waiting_for: &[String]) -> Node {
    if waiting_for.is_empty() {
        return Node::new("Initialization", "", Health::Healthy, "done");
    }
    let requirements = waiting_for.iter().map(|cause| Node::new("Requirement", "", Health::Progressing, cause));
    Node::new("Initialization", "", Health::Progressing, "not done").with(requirements)
}

/// What KKP says while its workloads are not all up to date. It never names the one that holds it up.
fn rollout(cluster: &Cluster) -> Option<Node> {
    let condition = cluster.status.conditions.get(SEED_RESOURCES_UP_TO_DATE).filter(|it| !it.is_true())?;
    let node = Node::new("Condition", SEED_RESOURCES_UP_TO_DATE, Health::Progressing, &condition.status);
    Some(node.saying(&condition.message).since(attention::cluster::since(condition)))
}

/// A node for each component that is not up, with the workloads behind it, and one for all that are.
fn components(cluster: &Cluster, is_initialized: bool, workloads: &[Node]) -> Vec<Node> {
    let node = |(name, health): (String, ComponentHealth)| {
        let component = |health, summary| Node::new("Component", &name, health, summary);
        let component = match health {
            ComponentHealth::Up => return component(Health::Healthy, "up"),
            ComponentHealth::Down => component(Health::Unhealthy, "down"),
            ComponentHealth::Provisioning | ComponentHealth::Other(_) => component(Health::Progressing, "provisioning"),
        };
        let behind = workloads.iter().filter(|it| lifecycle::workloads_of(&name).contains(&it.name.as_str()));
        // A workload that has never been up is not broken.
        let behind = behind.map(|it| Node { health: it.health.min(component.health), ..it.clone() });
        let behind: Vec<Node> = behind.collect();
        component.with(behind)
    };
    let mut health = lifecycle::shown_health(cluster.status.extended_health.clone(), is_initialized);
    health.retain(|name, _| lifecycle::is_in_use(cluster, name));
    let mut nodes: Vec<Node> = health.into_iter().map(node).collect();
    // All others depend on etcd.
    nodes.sort_by_key(|node| node.name != "etcd");
    let (up, others): (Vec<Node>, Vec<Node>) = nodes.into_iter().partition(|node| node.health == Health::Healthy);
    [others, fold(up)].concat()
}

/// A node for each controller that has not succeeded, in KKP's own words.
fn conditions(cluster: &Cluster, kkp_version: Option<&str>, is_initialized: bool, now: Timestamp) -> Vec<Node> {
    let mut nodes = Vec::new();
    let all = &cluster.status.conditions;
    for (r#type, condition) in all.iter().filter(|(r#type, it)| lifecycle::reports_success(r#type) && !it.is_true()) {
        let since = attention::cluster::since(condition);
        let health = health_at(Attention::under_way("", since, now).level);
        let summary = format!("{}, {}", condition.status, condition.reason);
        let node = Node::new("Condition", r#type, health, summary.trim_end_matches([',', ' ']));
        nodes.push(node.explained_by(&condition.message).since(since));
    }
    // Until then, these are among the requirements of the initialisation.
    let missing = lifecycle::missing_conditions(cluster, kkp_version).into_iter().filter(|_| is_initialized);
    for r#type in missing.filter(|r#type| all.get(*r#type).is_none_or(Condition::is_true)) {
        let node = Node::new("Condition", r#type, Health::Progressing, "not True at the running version of KKP");
        nodes.push(if kkp_version.is_some() { node } else { node.in_role(Role::Aside) });
    }
    nodes
}
