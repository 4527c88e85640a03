//! The part of a Shoot's tree that is on its seed, above the machines.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::Pod,
};

use super::{
    node::{Node, Role, fold},
    workloads,
};
use crate::{
    error::Error,
    resources::{
        Kind, Unreadable, View,
        extensions::Worker,
        full::{
            Typed,
            status::{Condition, StatusOnly},
        },
        gardener::{OperationState, conditions::Status},
        workloads::MCM_DEPLOYMENT_NAME,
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
    /// These two only explain, so they are empty if they cannot be listed.
    pub stateful_sets: Vec<StatefulSet>,
    pub pods: Vec<Pod>,

    pub extensions: Vec<(&'static Kind, Option<Vec<StatusOnly>>)>,
    /// The nodes of the MachineDeployments and machines.
    pub machines: Vec<Node>,
    /// What MCM's replica count is decided from, if that is known.
    pub mcm: Option<Facts>,
    pub unreadable: Vec<Arc<Unreadable>>,
}

/// Stands in for a control plane that does not exist yet, or that is on a seed which this server does not know.
pub fn not_shown(error: &Error) -> Node {
    Node::new(KIND, "", Health::Unknown, "not checked").saying(&error.to_string()).in_role(Role::Aside)
}

/// A control plane whose seed last answered at `since`, with the machines that were last seen.
pub fn unreachable(namespace: &str, seed: &str, since: Option<Timestamp>, now: Timestamp, machines: Vec<Node>) -> Node {
    let age =
        since.map(|since| format!(" for {}", roughly(now.duration_since(since).unsigned_abs()))).unwrap_or_default();
    Node::new(KIND, namespace, Health::Unknown, format!("seed {seed} has not answered{age}"))
        .saying("What is shown below it is what was last seen.")
        .since(since)
        .in_role(Role::Origin)
        .with(machines)
}

/// A control plane whose seed answers.
pub fn tree(namespace: &str, seed: &str, objects: SeedObjects) -> Node {
    let gaps = gaps(&objects);
    let health = if objects.deployments.is_some() { Health::Healthy } else { Health::Unknown };
    let deployments = objects.deployments.unwrap_or_default();
    let (mcms, others): (Vec<_>, Vec<_>) = deployments.iter().partition(|it| it.name() == MCM_DEPLOYMENT_NAME);
    let mcm_pods = mcms.first().map(|mcm| mcm.status.as_ref().and_then(|it| it.available_replicas).unwrap_or_default());
    let mcm_trouble = mcms.first().map(|mcm| workloads::deployment(mcm, &objects.pods).children).unwrap_or_default();
    let others = others.into_iter().map(|it| workloads::deployment(it, &objects.pods));
    let sets = objects.stateful_sets.iter().map(|set| workloads::stateful_set(set, &objects.pods));
    let (ready, troubled): (Vec<_>, Vec<_>) = sets.chain(others).partition(|node| node.health == Health::Healthy);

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
        .with(troubled)
        .with(fold(ready))
        .with(
            objects
                .mcm
                .filter(|facts| !facts.workerless)
                .map(|facts| machine_controller(&facts, mcm_pods).with(mcm_trouble)),
        )
        .with(extensions)
        .with(objects.unreadable.iter().map(|object| unreadable(object)))
}

/// The sentence that names the kinds which could not be listed, or nothing.
fn gaps(objects: &SeedObjects) -> String {
    let unlisted = objects.extensions.iter().filter(|(_, listed)| listed.is_none()).map(|(kind, _)| &*kind.plural);
    let unlisted: Vec<&str> = unlisted.chain(objects.deployments.is_none().then_some("deployments")).collect();
    if unlisted.is_empty() { String::new() } else { format!("This server cannot list its {}.", unlisted.join(", ")) }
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
        // A count that differs from the rule's does no harm by itself, and whoever owns MCM corrects it.
        .in_role(if health == Health::Unhealthy { Role::Explanation } else { Role::Aside })
}

/// The node of an extension resource, such as the Worker or the Infrastructure.
fn extension(kind: &str, object: &StatusOnly) -> Node {
    let error = object.status.last_error.clone().unwrap_or_default();
    let last = object.status.last_operation.as_ref().filter(|last| last.state != OperationState::Unknown);
    let health = match last.map(|last| last.state) {
        Some(OperationState::Succeeded) => Health::Healthy,
        Some(state) if state == OperationState::Failed || !error.description.is_empty() => Health::Unhealthy,
        _ => Health::Progressing,
    };
    let summary = last.map_or_else(|| "not started".into(), |last| format!("{} {}", last.r#type, last.state));
    let node =
        Node::new(kind, object.name(), health, summary).explained_by(&error.description).with_codes(&error.codes);
    let since = last.and_then(|last| last.last_update_time.as_ref()).filter(|_| health != Health::Healthy);
    node.since(since.map(|time| time.0)).with(object.status.conditions.iter().filter_map(failed_check))
}

/// An extension's own health check, if it has failed. It says more than the Shoot's condition that repeats it.
fn failed_check(condition: &Condition) -> Option<Node> {
    (condition.status == Some(Status::False)).then(|| {
        Node::new("Check", &condition.r#type, Health::Unhealthy, "False")
            .explained_by(condition.message.as_deref().unwrap_or_default())
            .with_codes(&condition.codes)
            .since(condition.last_transition_time.as_ref().map(|time| time.0))
    })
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
            machines: vec![Node::new("Machine", "broken", Health::Unhealthy, "Failed").explained_by("no quota")],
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
