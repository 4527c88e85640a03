//! The top of a Shoot's tree: the Shoot itself, its conditions and its backup.

use std::time::Duration;

use jiff::Timestamp;

use super::node::{Node, fold};
use crate::{
    resources::{
        Meta,
        annotations::TIMESTAMP_ANNOTATION,
        full::status::{CommonStatus, Condition},
        gardener::{OperationState, Shoot},
    },
    rules::{
        backup::readiness::is_overdue,
        fleet::{Health, facets},
        policy::roughly,
        shoot::running_steps::{self, RunningStep},
    },
};

/// The root of the tree. `status` is the Shoot's, with the texts that the view lacks.
pub fn root(shoot: &Shoot, status: &CommonStatus) -> Node {
    let facets = facets::of_shoot(shoot);
    let is_settled = facets::phase(shoot).is_settled();
    let errors: Vec<&str> = status.last_errors.iter().map(|error| error.description.as_str()).collect();
    let running = status.last_operation.as_ref().map_or("", |last| &last.description);
    let steps = steps(shoot, running);
    let message =
        if errors.is_empty() && !is_settled && steps.is_empty() { running.to_owned() } else { errors.join("\n") };
    let unfinished = shoot.status.last_operation.filter(|last| last.progress < 100);
    let progress = unfinished.map(|last| format!(" at {}%", last.progress)).unwrap_or_default();
    let summary = format!("{}{progress}, Kubernetes {}", facets.state, facets.version);
    let health = if is_settled { facets.health } else { facets.health.max(Health::Progressing) };
    Node::new("Shoot", &shoot.metadata.name, health, summary)
        .saying(&message)
        .with(steps)
        .with(conditions("Condition", &status.conditions, Health::Unhealthy))
        // A constraint warns of what may go wrong later, so it never outranks what has.
        .with(conditions("Constraint", &status.constraints, Health::Progressing))
}

/// A node for each step that is running. Only controller `shoot` writes a line for each into the description.
fn steps(shoot: &Shoot, description: &str) -> Vec<Node> {
    let is_running = shoot.status.last_operation.is_some_and(|last| last.state == OperationState::Processing);
    if !is_running || !shoot.status.gardener.is_espalier() {
        return Vec::new();
    }
    let node = |RunningStep { step, cause }| {
        Node::new("Step", &step.to_string(), Health::Progressing, "running").saying(&cause)
    };
    running_steps::decode(description).into_iter().map(node).collect()
}

fn conditions(kind: &str, all: &[Condition], at_worst: Health) -> Vec<Node> {
    let node = |condition: &Condition| {
        let status = condition.status.unwrap_or_default();
        let reason = condition.reason.as_deref().unwrap_or_default();
        match Health::from(status) {
            Health::Healthy => Node::new(kind, &condition.r#type, Health::Healthy, status.to_string()),
            health => Node::new(kind, &condition.r#type, health.min(at_worst), format!("{status}, {reason}"))
                .saying(condition.message.as_deref().unwrap_or_default()),
        }
    };
    fold(all.iter().map(node))
}

/// How old the Shoot's ShootState is. A new one is due after each `period`.
pub fn backup(state: Option<&Meta>, period: Duration, now: Timestamp) -> Node {
    let Some(saved) = state.and_then(|state| state.annotated_time(TIMESTAMP_ANNOTATION)) else {
        return Node::new("Backup", "", Health::Healthy, if state.is_some() { "of unknown age" } else { "none" });
    };
    let age = roughly(now.duration_since(saved).unsigned_abs());
    if is_overdue(saved, period, now) {
        Node::new("Backup", "", Health::Progressing, format!("{age} old, overdue"))
    } else {
        Node::new("Backup", "", Health::Healthy, format!("{age} old"))
    }
}

/// Stands in for the backup if it could not be read. That says nothing about the Shoot's health.
pub fn unknown_backup() -> Node {
    Node::new("Backup", "", Health::Healthy, "not shown: this server cannot list ShootStates")
}

/// Says why some of the Shoot's next events may be missing.
pub fn incomplete_forecast(problem: &str) -> Node {
    Node::new("Forecast", "", Health::Healthy, format!("incomplete: {problem}"))
}
