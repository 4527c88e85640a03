//! What a Shoot's status says at the start of an attempt, during it and at its end.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Fault, attempt::Attempt, blueprint::Blueprint};
use crate::{
    resources::{
        Whole,
        gardener::{Agent, OperationType, Shoot, conditions::Status},
        json,
    },
    rules::{
        care,
        conditions::{self, Finding},
        policy::time_left,
    },
};

/// Trying again would not help with these.
const FINAL_CODES: [&str; 7] = [
    "ERR_INFRA_UNAUTHENTICATED",
    "ERR_INFRA_UNAUTHORIZED",
    "ERR_INFRA_DEPENDENCIES",
    "ERR_INFRA_QUOTA_EXCEEDED",
    "ERR_INFRA_RATE_LIMITS_EXCEEDED",
    "ERR_CONFIGURATION_PROBLEM",
    "ERR_PROBLEMATIC_WEBHOOK",
];
const CYCLE_START: &str = "/status/retryCycleStartTime";

/// `status.gardener`.
pub fn agent() -> Value {
    json!({"id": "espalier", "name": "espalier", "version": Agent::ESPALIER})
}

/// Without a `blueprint`, the Shoot gets no claim to a namespace.
pub fn begin(shoot: &Whole<Shoot>, r#type: OperationType, blueprint: Option<&Blueprint>, now: Timestamp) -> Value {
    let Shoot { metadata, status, .. } = &shoot.view;
    let is_same_cycle = status.observed_generation == metadata.generation
        && status.gardener.version == Agent::ESPALIER
        && shoot.view.operation_type() == Some(r#type);
    let cycle = json::time_at(&shoot.json, CYCLE_START).filter(|_| is_same_cycle).unwrap_or(now);
    let begun = json!({
        "lastOperation": last_operation(r#type, "Processing", 0, "The operation has begun.", now),
        "observedGeneration": metadata.generation,
        "gardener": agent(),
        "retryCycleStartTime": json::time(cycle),
    });
    let claim = blueprint.map_or(json!({}), |blueprint| {
        json!({
            "seedName": blueprint.seed_name(), "technicalID": blueprint.namespace, "uid": blueprint.uid(),
            "clusterIdentity": blueprint.cluster_identity,
        })
    });
    json!({"status": json::merged(begun, &claim)})
}

/// `None` if there is nothing new to say.
pub fn progress(shoot: &Value, r#type: OperationType, attempt: &Attempt, now: Timestamp) -> Option<Value> {
    let (progress, description) = (attempt.progress(), attempt.description());
    let is_known = shoot.pointer("/status/lastOperation/progress") == Some(&json!(progress))
        && json::text(shoot, "/status/lastOperation/description") == description;
    let operation = last_operation(r#type, "Processing", progress, &description, now);
    (!is_known).then(|| json!({"status": {"lastOperation": operation}}))
}

/// Each fault comes with the name of its step.
pub fn failed(shoot: &Whole<Shoot>, faults: &[(&str, &Fault)], retry_for: Duration, now: Timestamp) -> Value {
    let mut codes = faults.iter().flat_map(|(_, fault)| &fault.codes);
    let is_final = codes.any(|code| FINAL_CODES.contains(&code.as_str()))
        || json::time_at(&shoot.json, CYCLE_START).is_some_and(|began| time_left(began, retry_for, now).is_none());
    let errors = faults.iter().map(|(step, Fault { description, codes, .. })| {
        let codes = Some(codes).filter(|codes| !codes.is_empty());
        let description = format!("{step}: {description}");
        json::without_nulls(
            json!({"taskID": step, "description": description, "codes": codes, "lastUpdateTime": json::time(now)}),
        )
    });
    let state = if is_final { "Failed" } else { "Error" };
    json!({"status": {
        "lastOperation": {"state": state, "description": summary(faults), "lastUpdateTime": json::time(now)},
        "lastErrors": errors.collect::<Value>(),
        "retryCycleStartTime": shoot.json.pointer(CYCLE_START).filter(|_| !is_final),
    }})
}

pub fn summary(faults: &[(&str, &Fault)]) -> String {
    faults.iter().map(|(step, fault)| format!("{step}: {}", fault.description)).collect::<Vec<_>>().join("\n")
}

/// For a migration, this one write is the hand-over to the new seed.
pub fn succeeded(live: &Whole<Shoot>, blueprint: &Blueprint, now: Timestamp) -> Value {
    let (r#type, built) = (blueprint.operation, &blueprint.shoot.view);
    let status = json!({
        "lastOperation": last_operation(r#type, "Succeeded", 100, "The operation has succeeded.", now),
        "lastErrors": null,
        "retryCycleStartTime": null,
    });
    json!({"status": match r#type {
        OperationType::Migrate => json::with(status, "seedName", json!(built.spec.seed_name)),
        OperationType::Delete => status,
        // The live spec may have moved on.
        _ => with_doubts(json::with(status, "hibernated", json!(built.spec.hibernation.enabled)), &live.json, now),
    }})
}

/// For a Shoot that is deleted before anything was built. Gardener's API server releases it only after this.
pub fn nothing_to_delete(now: Timestamp) -> Value {
    json!({"status": {"lastOperation": last_operation(OperationType::Delete, "Succeeded", 100, "Nothing was built.", now)}})
}

/// What was healthy before the operation has not been checked since.
fn with_doubts(status: Value, shoot: &Value, now: Timestamp) -> Value {
    let lists = [("conditions", &care::CONDITIONS[..]), ("constraints", &care::REQUIRED_CONSTRAINTS)];
    lists.into_iter().fold(status, |status, (name, types)| {
        let list = json::items(shoot, &format!("/status/{name}"));
        let doubts: Vec<Finding> = (list.iter().filter(|it| json::text(it, "/status") != "False"))
            .map(|it| json::text(it, "/type"))
            .filter(|r#type| types.contains(r#type))
            .map(|r#type| {
                Finding::new(r#type, Status::Progressing, "ReconciliationSucceeded", "It is about to be checked.")
            })
            .collect();
        if doubts.is_empty() { status } else { json::with(status, name, json!(conditions::apply(list, &doubts, now))) }
    })
}

fn last_operation(r#type: OperationType, state: &str, progress: usize, description: &str, now: Timestamp) -> Value {
    json!({"type": format!("{type:?}"), "state": state, "progress": progress, "description": description, "lastUpdateTime": json::time(now)})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(hour: u8) -> Timestamp {
        format!("2026-01-01T{hour:02}:00:00Z").parse().unwrap()
    }

    #[test]
    fn retries_end_with_a_final_code_or_the_cycle_which_only_a_change_renews() {
        for (code, hour, generation, expected) in [
            ("ERR_INFRA_RESOURCES_DEPLETED", 11, 1, "Error"),
            ("ERR_INFRA_QUOTA_EXCEEDED", 1, 1, "Failed"),
            ("", 12, 1, "Failed"),
            ("", 12, 2, "Error"),
        ] {
            let apply = |shoot: Value, rule: &dyn Fn(&Whole<Shoot>) -> Value| {
                json::merged(shoot.clone(), &rule(&Whole::decode(shoot).unwrap()))
            };
            let shoot =
                apply(json!({"metadata": {"generation": 1}}), &|it| begin(it, OperationType::Create, None, at(0)));
            let shoot = json::merged(shoot, &json!({"metadata": {"generation": generation}}));
            let shoot = apply(shoot, &|it| begin(it, OperationType::Create, None, at(hour)));
            let fault = Fault { description: "no".into(), codes: vec![code.into()], patience: Duration::ZERO };
            let shoot = apply(shoot, &|it| failed(it, &[("Step", &fault)], Duration::from_hours(12), at(hour)));
            assert_eq!(shoot["status"]["lastOperation"]["state"], expected, "{code} {hour} {generation}");
            assert_eq!(shoot.pointer(CYCLE_START).is_none(), expected == "Failed");
        }
    }
}
