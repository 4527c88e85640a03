//! The part of a Shoot's tree that is on its seed, above the machines.

use std::{sync::Arc, time::Duration};

use super::node::{Node, fold};
use crate::{
    error::Error,
    resources::{
        Kind, Unreadable, View,
        extensions::Worker,
        full::{Typed, status::StatusOnly},
        gardener::OperationState,
        workloads::{Deployment, MCM_DEPLOYMENT_NAME},
    },
    rules::{
        fleet::Health,
        mcm::{self, Facts, Rule},
        policy::roughly,
    },
};

const KIND: &str = "ControlPlane";

/// What was read from the namespace of a control plane. A list that has failed is `None`.
#[derive(Debug, Default)]
pub struct SeedObjects {
    pub deployments: Option<Vec<Deployment>>,
    pub extensions: Vec<(&'static Kind, Option<Vec<StatusOnly>>)>,
    /// The nodes of the MachineDeployments and machines.
    pub machines: Vec<Node>,
    /// What MCM's replica count is decided from, if that is known.
    pub mcm: Option<Facts>,
    pub unreadable: Vec<Arc<Unreadable>>,
}

/// Stands in for a control plane on a seed that this server does not know. That says nothing about the Shoot.
pub fn not_shown(error: &Error) -> Node {
    Node::new(KIND, "", Health::Healthy, "not shown").saying(&error.to_string())
}

/// A control plane whose seed has not answered for `silence`, with the machines that were last seen.
pub fn unreachable(namespace: &str, seed: &str, silence: Option<Duration>, machines: Vec<Node>) -> Node {
    let age = silence.map(|silence| format!(" for {}", roughly(silence))).unwrap_or_default();
    Node::new(KIND, namespace, Health::Unknown, format!("seed {seed} has not answered{age}"))
        .saying("What is shown below it is what was last seen.")
        .with(machines)
}

/// A control plane whose seed answers.
pub fn tree(namespace: &str, seed: &str, objects: SeedObjects) -> Node {
    let gaps = gaps(&objects);
    let health = if objects.deployments.is_some() { Health::Healthy } else { Health::Unknown };
    let deployments = objects.deployments.unwrap_or_default();
    let (mcms, others): (Vec<_>, Vec<_>) = deployments.iter().partition(|it| it.metadata.name == MCM_DEPLOYMENT_NAME);
    let mcm_pods = mcms.first().map(|mcm| mcm.status.available_replicas);

    let mut extensions = Vec::new();
    for (kind, listed) in &objects.extensions {
        extensions.extend(listed.iter().flatten().map(|object| extension(&kind.name, object)));
    }
    match extensions.iter_mut().find(|node| node.kind == Worker::KIND.name) {
        Some(worker) => *worker = std::mem::take(worker).with(objects.machines),
        None => extensions.extend(objects.machines),
    }
    Node::new(KIND, namespace, health, format!("on seed {seed}"))
        .saying(&gaps)
        .with(fold(others.into_iter().map(deployment)))
        .with(objects.mcm.filter(|facts| !facts.workerless).map(|facts| machine_controller(&facts, mcm_pods)))
        .with(extensions)
        .with(objects.unreadable.iter().map(|object| unreadable(object)))
}

/// The sentence that names the kinds which could not be listed, or nothing.
fn gaps(objects: &SeedObjects) -> String {
    let unlisted = objects.extensions.iter().filter(|(_, listed)| listed.is_none()).map(|(kind, _)| &*kind.plural);
    let unlisted: Vec<&str> = unlisted.chain(objects.deployments.is_none().then_some("deployments")).collect();
    if unlisted.is_empty() { String::new() } else { format!("This server cannot list its {}.", unlisted.join(", ")) }
}

fn deployment(Deployment { metadata, spec, status }: &Deployment) -> Node {
    let node = |health, summary: &str| Node::new("Deployment", &metadata.name, health, summary);
    match (spec.replicas, status.available_replicas) {
        (0, _) => node(Health::Healthy, "scaled to zero"),
        (wanted, available) if available >= wanted => node(Health::Healthy, "available"),
        (wanted, 0) => node(Health::Unhealthy, &format!("0/{wanted} available")),
        (wanted, available) => node(Health::Progressing, &format!("{available}/{wanted} available")),
    }
}

/// Compares MCM with what its rule wants. `available` is the number of its Pods that are, if that is known.
fn machine_controller(facts: &Facts, available: Option<i32>) -> Node {
    let decision = mcm::decide(facts);
    let target = mcm::steer(facts);
    let wanted = target.map_or(decision.replicas, |target| target.replicas);
    let health = match facts.current_replicas {
        Some(0) if decision.rule == Rule::MeltdownProtection => Health::Unhealthy,
        Some(1..) if available == Some(0) => Health::Unhealthy,
        current if current.unwrap_or_default() == wanted => Health::Healthy,
        _ => Health::Progressing,
    };
    let current = facts.current_replicas.map_or("not deployed".into(), |count| format!("scaled to {count}"));
    let down = if available == Some(0) && facts.current_replicas > Some(0) { ", none available" } else { "" };
    Node::new("MCM", MCM_DEPLOYMENT_NAME, health, format!("{current}{down}; rule {} wants {wanted}", decision.rule))
        .saying(&target.map_or_else(|| decision.explanation(facts), |target| target.explanation(facts)))
}

/// The node of an extension resource, such as the Worker or the Infrastructure.
fn extension(kind: &str, object: &StatusOnly) -> Node {
    let error = object.status.last_error.as_ref().map_or("", |error| &error.description);
    let last = object.status.last_operation.as_ref().filter(|last| last.state != OperationState::Unknown);
    let health = match last.map(|last| last.state) {
        Some(OperationState::Succeeded) => Health::Healthy,
        Some(state) if state == OperationState::Failed || !error.is_empty() => Health::Unhealthy,
        _ => Health::Progressing,
    };
    let summary = last.map_or_else(|| "not started".into(), |last| format!("{} {}", last.r#type, last.state));
    Node::new(kind, object.name(), health, summary).saying(error)
}

fn unreadable(object: &Unreadable) -> Node {
    Node::new(&object.kind, &object.key.name, Health::Unknown, "unreadable").saying(&object.message())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    static WORKER: Kind = Worker::KIND;

    #[test]
    fn a_machines_error_is_the_root_cause_of_its_workers() {
        let status = json!({"lastOperation": {"type": "Create", "state": "Error"}, "lastError": {"description": "x"}});
        let worker = serde_json::from_value(json!({"metadata": {"name": "a"}, "status": status})).unwrap();
        let objects = SeedObjects {
            deployments: Some(Vec::new()),
            extensions: vec![(&WORKER, Some(vec![worker]))],
            machines: vec![Node::new("Machine", "broken", Health::Unhealthy, "Failed")],
            ..SeedObjects::default()
        };
        let tree = tree("shoot--p--a", "eu", objects);
        assert_eq!(tree.children[0].summary, "Create Error");
        assert_eq!(tree.children[0].health, Health::Unhealthy);
        assert_eq!(tree.root_cause().unwrap().name, "broken");
    }

    #[test]
    fn what_could_not_be_listed_is_named_and_never_passes_for_healthy() {
        let tree =
            tree("shoot--p--a", "eu", SeedObjects { extensions: vec![(&WORKER, None)], ..SeedObjects::default() });
        assert_eq!(tree.health, Health::Unknown);
        assert_eq!(tree.message, "This server cannot list its workers, deployments.");
    }
}
