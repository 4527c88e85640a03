//! A Shoot's health conditions and constraints: how findings are softened and written.

pub mod checks;
pub mod webhooks;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    conditions::{self, Finding},
    policy::{CarePolicy, Threshold},
    shoot::seed::READY_FOR_MIGRATION,
};
use crate::resources::{
    Whole,
    gardener::{OperationState, OperationType, Shoot, conditions::Status},
    json,
};

pub const API_SERVER_AVAILABLE: &str = "APIServerAvailable";
pub const CONTROL_PLANE_HEALTHY: &str = "ControlPlaneHealthy";
pub const EVERY_NODE_READY: &str = "EveryNodeReady";
/// Espalier deploys nothing that these two are about, so they show only what extensions report.
pub const OF_EXTENSIONS_ALONE: [&str; 2] = ["ObservabilityComponentsHealthy", "SystemComponentsHealthy"];
pub const CONDITIONS: [&str; 5] =
    [API_SERVER_AVAILABLE, CONTROL_PLANE_HEALTHY, EVERY_NODE_READY, OF_EXTENSIONS_ALONE[0], OF_EXTENSIONS_ALONE[1]];
pub const REQUIRED_CONSTRAINTS: [&str; 2] = ["HibernationPossible", "MaintenancePreconditionsSatisfied"];
/// It is there only while it is not true.
pub const CA_VALIDITIES: &str = "CACertificateValiditiesAcceptable";

/// What one check of a Shoot has found. A type of ours that it lacks is removed.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub conditions: Vec<Finding>,
    pub constraints: Vec<Finding>,
}

impl Report {
    /// As in Gardener, whose admission and dashboard rely on it, these are true and say that they were not checked.
    pub fn hibernated(shoot: &Shoot) -> Self {
        let unchecked = |reason| move |r#type| Finding::new(r#type, Status::True, reason, "The Shoot is hibernated.");
        let types = [API_SERVER_AVAILABLE, CONTROL_PLANE_HEALTHY].into_iter();
        let types = types.chain((!shoot.is_workerless()).then_some(EVERY_NODE_READY));
        Self {
            conditions: types.map(unchecked("ConditionNotChecked")).collect(),
            constraints: REQUIRED_CONSTRAINTS.map(unchecked("ConstraintNotChecked")).into(),
        }
    }

    pub fn status_patch(&self, shoot: &Whole<Shoot>, policy: &CarePolicy, now: Timestamp) -> Value {
        let last_operation = shoot.json.pointer("/status/lastOperation").unwrap_or(&Value::Null);
        let written = |name: &str, findings: &[Finding], ours: &[&str]| {
            let mut list = json::items(&shoot.json, &format!("/status/{name}")).to_vec();
            let is_of = |r#type: &str, condition: &Value| json::text(condition, "/type") == r#type;
            list.retain(|it| {
                findings.iter().any(|new| is_of(&new.r#type, it)) || !ours.iter().any(|own| is_of(own, it))
            });
            let soften = |finding: &Finding| {
                let old = list.iter().find(|it| is_of(&finding.r#type, it)).unwrap_or(&Value::Null);
                let threshold = Threshold::of(&policy.condition_thresholds, &finding.r#type);
                let status = match finding.status {
                    Status::False if is_pardoned(&shoot.view) => Status::Progressing,
                    Status::False => status_of_failure(old, &finding.reason, threshold, last_operation, now),
                    other => other,
                };
                Finding { status, ..finding.clone() }
            };
            conditions::apply(&list, &findings.iter().map(soften).collect::<Vec<_>>(), now)
        };
        let mut constraints = [&REQUIRED_CONSTRAINTS[..], &[CA_VALIDITIES]].concat();
        constraints.extend((!shoot.view.is_leaving_its_seed()).then_some(READY_FOR_MIGRATION));
        json!({"status": {
            "conditions": written("conditions", &self.conditions, &CONDITIONS),
            "constraints": written("constraints", &self.constraints, &constraints),
        }})
    }
}

/// A failure is expected while a cluster is being built, taken apart or changed without an error.
fn is_pardoned(shoot: &Shoot) -> bool {
    shoot.status.last_operation.is_none_or(|last| {
        last.is_unfinished(OperationType::Create)
            || last.is_unfinished(OperationType::Delete)
            || (last.state == OperationState::Processing && shoot.status.last_errors.is_empty())
    })
}

/// A check that fails is only `Progressing` until it has failed for longer than its threshold.
fn status_of_failure(
    old: &Value,
    reason: &str,
    threshold: Option<Duration>,
    last_operation: &Value,
    now: Timestamp,
) -> Status {
    let Some(threshold) = threshold else { return Status::False };
    let is_recent = |time: Option<Timestamp>| {
        time.is_some_and(|time| time.checked_add(threshold).ok().is_none_or(|end| now <= end))
    };
    let has_just_succeeded = json::text(last_operation, "/state") == "Succeeded"
        && is_recent(json::time_at(last_operation, "/lastUpdateTime"));
    let is_spared = match json::text(old, "/status") {
        "True" => true,
        "Progressing" => has_just_succeeded || is_recent(json::time_at(old, "/lastTransitionTime")),
        "False" => has_just_succeeded || json::text(old, "/reason") != reason,
        _ => false,
    };
    if is_spared { Status::Progressing } else { Status::False }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{rules::policy::Span, testing::vectors};

    #[test]
    fn vectors_pass() {
        let cases = vectors("care-thresholds");
        assert_eq!(cases.len(), 90);
        for case in cases {
            let (input, text) = (&case["input"], |pointer| json::text(&case["input"], pointer));
            let (r#type, now) = (text("/condition/type"), text("/now").parse().unwrap());
            let threshold =
                input["thresholds"].get(r#type).map(|it| serde_json::from_value::<Span>(it.clone()).unwrap().0);
            let status =
                status_of_failure(&input["condition"], text("/reason"), threshold, &input["lastOperation"], now);
            let codes = serde_json::from_value(input["codes"].clone()).unwrap_or_default();
            let finding = Finding { codes, ..Finding::new(r#type, status, text("/reason"), text("/message")) };
            let written = conditions::apply(&[input["condition"].clone()], &[finding], now);
            assert_eq!(written, [case["expected"]["condition"].clone()], "{}", case["name"]);
        }
    }

    #[test]
    fn a_failure_is_pardoned_during_an_operation_and_only_our_own_types_are_removed() {
        let failure = Finding::new(API_SERVER_AVAILABLE, Status::False, "Down", "");
        let report = Report { conditions: vec![failure], ..Report::default() };
        for (r#type, state, errors, expected) in [
            ("Create", "Error", 1, "Progressing"),
            ("Reconcile", "Processing", 0, "Progressing"),
            ("Reconcile", "Processing", 1, "False"),
            ("Reconcile", "Succeeded", 0, "False"),
        ] {
            let shoot = json!({"status": {
                "lastOperation": {"type": r#type, "state": state}, "lastErrors": vec![json!({}); errors],
                "conditions": [{"type": "SystemComponentsHealthy", "status": "True"}, {"type": "Theirs"}],
            }});
            let patch =
                report.status_patch(&Whole::decode(shoot).unwrap(), &CarePolicy::default(), Timestamp::UNIX_EPOCH);
            let list = json::items(&patch, "/status/conditions").iter();
            let list: Vec<_> = list.map(|it| [json::text(it, "/type"), json::text(it, "/status")]).collect();
            assert_eq!(list, [["Theirs", ""], [API_SERVER_AVAILABLE, expected]], "{type} {state}");
        }
    }
}
