//! The nodes of a Shoot's tree, above its machines.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::{Node, fold};
use crate::{
    resources::{
        Meta, Whole,
        gardener::{OperationState, Shoot, TIMESTAMP_ANNOTATION, conditions::Condition},
        json,
        workloads::{Deployment, MCM_DEPLOYMENT_NAME},
    },
    rules::{
        fleet::{Health, facets},
        mcm::{self, Facts, Rule},
        shoot::attempt::running_steps,
    },
};

pub fn shoot(shoot: &Whole<Shoot>) -> Node {
    let facets = facets::of_shoot(&shoot.view);
    let is_settled = matches!(facets.state, "Ready" | "Hibernated");
    let errors: Vec<&str> =
        json::items(&shoot.json, "/status/lastErrors").iter().map(|it| json::text(it, "/description")).collect();
    let running = json::text(&shoot.json, "/status/lastOperation/description");
    let steps = steps(&shoot.view, running);
    let message =
        if errors.is_empty() && !is_settled && steps.is_empty() { running.to_owned() } else { errors.join("\n") };
    let progress = shoot
        .view
        .status
        .last_operation
        .filter(|last| last.progress < 100)
        .map(|last| format!(" at {}%", last.progress));
    let summary = format!("{}{}, Kubernetes {}", facets.state, progress.unwrap_or_default(), facets.version);
    let health = if is_settled { facets.health } else { facets.health.max(Health::Progressing) };
    Node::new("Shoot", &shoot.view.metadata.name, health, summary)
        .saying(&message)
        .with(steps)
        .with(conditions("Condition", json::items(&shoot.json, "/status/conditions"), Health::Unhealthy))
        // A constraint warns of what may go wrong later, so it never outranks what has.
        .with(conditions("Constraint", json::items(&shoot.json, "/status/constraints"), Health::Progressing))
}

/// Only controller `shoot` writes a line for each.
fn steps(shoot: &Shoot, description: &str) -> Vec<Node> {
    let is_running = shoot.status.last_operation.is_some_and(|last| last.state == OperationState::Processing);
    (running_steps(description).filter(|_| is_running && shoot.status.gardener.is_espalier()))
        .map(|(step, cause)| Node::new("Step", step, Health::Progressing, "running").saying(cause))
        .collect()
}

fn conditions(kind: &str, all: &[Value], at_worst: Health) -> Vec<Node> {
    let node = |Condition { r#type, status, reason, message, .. }| match Health::from(status) {
        Health::Healthy => Node::new(kind, &r#type, Health::Healthy, "True"),
        health => Node::new(kind, &r#type, health.min(at_worst), format!("{status:?}, {reason}")).saying(&message),
    };
    fold(all.iter().filter_map(|it| serde_json::from_value(json::without_nulls(it.clone())).ok()).map(node))
}

/// MCM has a node of its own.
pub fn deployments(all: &[Whole<Deployment>]) -> Vec<Node> {
    let node = |Deployment { metadata, spec, status }: &Deployment| {
        let (health, summary) = match (spec.replicas, status.available_replicas) {
            (0, _) => (Health::Healthy, "scaled to zero".into()),
            (wanted, available) if available >= wanted => (Health::Healthy, "available".into()),
            (wanted, 0) => (Health::Unhealthy, format!("0/{wanted} available")),
            (wanted, available) => (Health::Progressing, format!("{available}/{wanted} available")),
        };
        Node::new("Deployment", &metadata.name, health, summary)
    };
    fold(all.iter().map(|it| &it.view).filter(|it| it.metadata.name != MCM_DEPLOYMENT_NAME).map(node))
}

/// `available` is the number of its pods that are, if that is known.
pub fn mcm(facts: &Facts, available: Option<i32>) -> Node {
    let (decision, target) = (mcm::decide(facts), mcm::steer(facts));
    let wanted = target.map_or(decision.replicas, |target| target.replicas);
    let health = match facts.current_replicas {
        Some(0) if decision.rule == Rule::MeltdownProtection => Health::Unhealthy,
        Some(1..) if available == Some(0) => Health::Unhealthy,
        current if current.unwrap_or_default() == wanted => Health::Healthy,
        _ => Health::Progressing,
    };
    let current = facts.current_replicas.map_or("not deployed".into(), |count| format!("scaled to {count}"));
    let down = if available == Some(0) && facts.current_replicas > Some(0) { ", none available" } else { "" };
    Node::new("MCM", MCM_DEPLOYMENT_NAME, health, format!("{current}{down}; rule {:?} wants {wanted}", decision.rule))
        .saying(&target.map_or_else(|| decision.explanation(facts), |target| target.explanation(facts)))
}

/// An extension resource, such as the Worker or the Infrastructure.
pub fn extension(kind: &str, object: &Value) -> Node {
    let [r#type, state, error] =
        ["/status/lastOperation/type", "/status/lastOperation/state", "/status/lastError/description"]
            .map(|pointer| json::text(object, pointer));
    let (health, summary) = match state {
        "" => (Health::Progressing, "not started".into()),
        "Succeeded" => (Health::Healthy, format!("{type} {state}")),
        _ if error.is_empty() && state != "Failed" => (Health::Progressing, format!("{type} {state}")),
        _ => (Health::Unhealthy, format!("{type} {state}")),
    };
    Node::new(kind, &json::key(object).name, health, summary).saying(error)
}

pub fn backup(state: Option<&Meta>, period: Duration, now: Timestamp) -> Node {
    let Some(saved) = state.and_then(|state| state.annotated_time(TIMESTAMP_ANNOTATION)) else {
        return Node::new("Backup", "", Health::Healthy, if state.is_some() { "of unknown age" } else { "none" });
    };
    let age = now.duration_since(saved).unsigned_abs();
    let (health, overdue) = if crate::rules::backup::readiness::is_overdue(saved, period, now) {
        (Health::Progressing, ", overdue")
    } else {
        (Health::Healthy, "")
    };
    Node::new("Backup", "", health, format!("{} old{overdue}", crate::rules::policy::roughly(age)))
}
