//! The top of a Shoot's tree: the Shoot itself, its errors, its conditions and its last maintenance.

use jiff::Timestamp;

use super::node::{Node, Role, fold};
use crate::{
    resources::{
        full::{
            Time,
            gardener::maintenance::LastMaintenance,
            status::{CommonStatus, Condition},
        },
        gardener::{OperationState, Shoot, conditions::EMERGENCY_STOP},
    },
    rules::{
        attention::{self, Attention, Reach, shoot::Surroundings},
        fleet::{Health, facets, phase::phase},
        shoot::running_steps::{self, RunningStep},
    },
};

/// The root of the tree. `status` is the Shoot's, with the whole texts that the view lacks.
pub fn root(
    shoot: &Shoot,
    status: &CommonStatus,
    around: &Surroundings,
    attention: &Attention,
    now: Timestamp,
) -> Node {
    let facets = facets::of_shoot(shoot);
    let running = status.last_operation.as_ref().map_or("", |last| &last.description);
    let steps = steps(shoot, running);
    let errors = errors(shoot, status);
    let is_told_below = phase(shoot).is_settled() || !steps.is_empty() || !errors.is_empty();
    let unfinished = shoot.status.last_operation.filter(|last| last.progress < 100);
    let progress = unfinished.map(|last| format!(" at {}%", last.progress)).unwrap_or_default();
    let summary = format!("{}{progress}, Kubernetes {:.40}", facets.state, facets.version);
    // A seed that does not answer has a node of its own.
    let silence = attention::shoot::silence(shoot, around).filter(|_| !matches!(around.reach, Reach::Silent(_)));
    let blockade = attention::shoot::blockade(shoot, around, now);
    Node::root("Shoot", &shoot.metadata.name, attention, summary)
        .saying(if is_told_below { "" } else { running })
        .with(errors)
        .with(silence.map(|signal| Node::for_signal("Seed", &signal)))
        .with(blockade.map(|signal| Node::for_signal("Request", &signal)))
        .with(steps)
        .with(fold(status.conditions.iter().map(condition)))
        .with(status.last_maintenance.as_ref().map(maintenance))
        .with(fold(status.constraints.iter().map(constraint)))
}

/// A node for each error of the last operation. One with a code is what has failed the Shoot, whatever else is wrong.
fn errors(shoot: &Shoot, status: &CommonStatus) -> Vec<Node> {
    let Some(last) = status.last_operation.as_ref().filter(|last| last.state != OperationState::Succeeded) else {
        return Vec::new();
    };
    let report = &shoot.status.operation_report;
    let summary = if shoot.has_failed() { "has failed" } else { "is retried" };
    let node = |name: &str, words: &str, codes: &[String]| {
        let node = Node::new("Error", name, Health::Unhealthy, format!("{} {summary}", last.r#type));
        let role = if shoot.has_failed() && !codes.is_empty() { Role::Origin } else { Role::Explanation };
        node.saying(words).in_role(role).with_codes(codes).since(report.began.or(report.updated))
    };
    let errors = status.last_errors.iter();
    let mut nodes: Vec<Node> =
        errors.map(|it| node(it.task_id.as_deref().unwrap_or_default(), &it.description, &it.codes)).collect();
    if nodes.is_empty() && matches!(last.state, OperationState::Error | OperationState::Failed) {
        nodes.push(node("", &last.description, &[]));
    }
    nodes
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

/// A maintenance that has failed has changed nothing, so it explains no other trouble.
fn maintenance(last: &LastMaintenance) -> Node {
    let health = match last.state {
        OperationState::Succeeded => Health::Healthy,
        OperationState::Failed | OperationState::Error => Health::Unhealthy,
        _ => Health::Progressing,
    };
    let words = [last.failure_reason.as_deref().unwrap_or_default(), &last.description].join(" ");
    Node::new("Maintenance", "", health, last.state.to_string())
        .saying(words.trim())
        .since(time(last.triggered_time.as_ref()))
}

fn condition(condition: &Condition) -> Node {
    let status = condition.status.unwrap_or_default();
    let health = match Health::from(status) {
        Health::Healthy if condition.r#type == EMERGENCY_STOP => Health::Unhealthy,
        Health::Healthy => return Node::new("Condition", &condition.r#type, Health::Healthy, status.to_string()),
        health => health,
    };
    let reason = condition.reason.as_deref().unwrap_or_default();
    Node::new("Condition", &condition.r#type, health, format!("{status}, {reason}"))
        .saying(condition.message.as_deref().unwrap_or_default())
        .with_codes(&condition.codes)
        .since(time(condition.last_transition_time.as_ref()))
}

/// A constraint warns of what may go wrong later. One that holds something up now has a node of its own.
fn constraint(constraint: &Condition) -> Node {
    let node = condition(constraint);
    Node { kind: "Constraint".into(), health: node.health.min(Health::Progressing), ..node }.in_role(Role::Aside)
}

fn time(time: Option<&Time>) -> Option<Timestamp> {
    time.map(|time| time.0)
}

/// Says why some of the Shoot's next events may be missing.
pub fn incomplete_forecast(problem: &str) -> Node {
    Node::new("Forecast", "", Health::Unknown, format!("incomplete: {problem}")).in_role(Role::Aside)
}
