//! What a Shoot's status says at the start of an attempt, during it and at its end.

use std::{fmt, time::Duration};

use jiff::Timestamp;

use super::{attempt::Attempt, blueprint::Blueprint, fault::Fault, flows::Step, running_steps};
use crate::{
    error::Refusal,
    resources::{
        full::{
            Time,
            gardener::Shoot,
            status::{Agent, Condition, LastError, LastOperation},
        },
        gardener::{
            self, OperationState, OperationType,
            conditions::{READY_FOR_MIGRATION, Status},
        },
    },
    rules::{
        care::names::{CONDITIONS, CareReason, REQUIRED_CONSTRAINTS},
        conditions::{self, Finding},
        policy::time_left,
        rotation::phases,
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

/// A fault that has ended an attempt.
#[derive(Debug)]
pub struct FailedStep<'a> {
    /// `None` stands for the checks before the first step.
    pub step: Option<Step>,
    pub fault: &'a Fault,
}

impl FailedStep<'_> {
    fn title(&self) -> String {
        self.step.map_or_else(|| "Checking the Shoot".to_owned(), |step| step.to_string())
    }
}

impl fmt::Display for FailedStep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.title(), self.fault.description)
    }
}

/// Says that an attempt has begun. If a user has asked for it, the time for retries starts anew.
pub fn begin(shoot: &mut Shoot, r#type: OperationType, is_requested: bool, now: Timestamp) {
    let status = &mut shoot.status;
    let is_same_cycle = !is_requested
        && status.observed_generation == shoot.metadata.generation
        && status.gardener.as_ref().is_some_and(|agent| agent.version == gardener::Agent::ESPALIER)
        && status.last_operation.as_ref().is_some_and(|last| last.r#type == r#type);
    if !is_same_cycle || status.retry_cycle_start_time.is_none() {
        status.retry_cycle_start_time = Some(Time(now));
    }
    status.last_operation = Some(operation(r#type, OperationState::Processing, 0, "The operation has begun.", now));
    status.observed_generation = shoot.metadata.generation;
    status.gardener = Some(Agent::espalier());
}

/// Says which namespace of which seed is the Shoot's. A Shoot that has failed its checks gets no such claim.
pub fn claim(shoot: &mut Shoot, blueprint: &Blueprint) {
    blueprint.seed_name().clone_into(&mut shoot.status.seed_name);
    blueprint.uid().clone_into(&mut shoot.status.uid);
    shoot.status.technical_id.clone_from(&blueprint.namespace);
    shoot.status.cluster_identity.clone_from(&blueprint.cluster_identity);
}

/// Says how far an attempt has come. The time moves only if there is something new to say.
pub fn progress(shoot: &mut Shoot, r#type: OperationType, attempt: &Attempt, now: Timestamp) {
    let description = running_steps::encode(&attempt.running_steps());
    let new = operation(r#type, OperationState::Processing, attempt.progress(), &description, now);
    let is_known = |old: &LastOperation| old.progress == new.progress && old.description == new.description;
    if !shoot.status.last_operation.as_ref().is_some_and(is_known) {
        shoot.status.last_operation = Some(new);
    }
}

/// Says that an attempt has failed, and whether another follows.
pub fn fail(shoot: &mut Shoot, failures: &[FailedStep<'_>], retry_for: Duration, now: Timestamp) {
    let status = &mut shoot.status;
    let mut codes = failures.iter().flat_map(|failure| &failure.fault.codes);
    let is_final = codes.any(|code| FINAL_CODES.contains(&code.as_str()))
        || status.retry_cycle_start_time.as_ref().is_some_and(|began| time_left(began.0, retry_for, now).is_none());

    let last = status.last_operation.get_or_insert_default();
    last.state = if is_final { OperationState::Failed } else { OperationState::Error };
    last.description = summary(failures);
    last.last_update_time = Some(Time(now));
    let error = |failure: &FailedStep<'_>| LastError {
        description: failure.to_string(),
        task_id: Some(failure.title()),
        codes: failure.fault.codes.clone(),
        last_update_time: Some(Time(now)),
    };
    status.last_errors = failures.iter().map(error).collect();
    if is_final {
        status.retry_cycle_start_time = None;
    }
}

/// A line for each failure.
pub fn summary(failures: &[FailedStep<'_>]) -> String {
    failures.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

/// Says that an attempt has succeeded. For a migration, this one write is the hand-over to the new seed.
pub fn succeed(shoot: &mut Shoot, blueprint: &Blueprint, now: Timestamp) {
    let status = &mut shoot.status;
    let r#type = blueprint.operation;
    status.last_operation =
        Some(operation(r#type, OperationState::Succeeded, 100, "The operation has succeeded.", now));
    status.last_errors.clear();
    status.retry_cycle_start_time = None;
    // The live spec may have moved on, so these come from the one that was built.
    match r#type {
        OperationType::Migrate => status.seed_name.clone_from(&blueprint.spec().seed_name),
        OperationType::Delete => {}
        _ => {
            status.hibernated = Some(blueprint.shoot.full.wants_hibernation());
            await_check(&mut status.conditions, &CONDITIONS, now);
            await_check(&mut status.constraints, &REQUIRED_CONSTRAINTS, now);
            let mut built = blueprint.shoot.full.clone();
            phases::advance(&mut built, now);
            status.credentials.rotation = built.status.credentials.rotation;
        }
    }
}

/// Says that a Shoot was deleted before anything was built. Gardener's API server releases it only after this.
pub fn nothing_to_delete(shoot: &mut Shoot, now: Timestamp) {
    let deletion = operation(OperationType::Delete, OperationState::Succeeded, 100, "Nothing was built.", now);
    shoot.status.last_operation = Some(deletion);
}

/// Says why a Shoot cannot move. The last operation stays, so setting `spec.seedName` back is enough to go on.
pub fn refuse_move(shoot: &mut Shoot, message: &str, now: Timestamp) {
    let finding = Finding::new(READY_FOR_MIGRATION, Status::False, Refusal::MigrationImpossible.name(), message);
    conditions::record(&mut shoot.status.constraints, &[finding], now);
}

/// What was healthy before the operation has not been checked since.
fn await_check(list: &mut Vec<Condition>, types: &[&str], now: Timestamp) {
    let unchecked = |condition: &Condition| {
        let reason = CareReason::ReconciliationSucceeded;
        Finding::new(&condition.r#type, Status::Progressing, reason, "It is about to be checked.")
    };
    let is_in_doubt = |it: &&Condition| it.status != Some(Status::False) && types.contains(&it.r#type.as_str());
    let findings: Vec<Finding> = list.iter().filter(is_in_doubt).map(unchecked).collect();
    conditions::record(list, &findings, now);
}

fn operation(r#type: OperationType, state: OperationState, progress: i32, text: &str, now: Timestamp) -> LastOperation {
    LastOperation { r#type, state, progress, description: text.to_owned(), last_update_time: Some(Time(now)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(hour: u8) -> Timestamp {
        format!("2026-01-01T{hour:02}:00:00Z").parse().unwrap()
    }

    #[test]
    fn retries_end_with_a_final_code_or_the_cycle_which_only_a_change_or_a_request_renews() {
        use OperationState::{Error, Failed};
        for (code, hour, generation, is_requested, expected) in [
            ("ERR_INFRA_RESOURCES_DEPLETED", 11, 1, false, Error),
            ("ERR_INFRA_QUOTA_EXCEEDED", 1, 1, false, Failed),
            ("", 12, 1, false, Failed),
            ("", 12, 2, false, Error),
            ("", 12, 1, true, Error),
        ] {
            let mut shoot = Shoot::default();
            shoot.metadata.generation = Some(1);
            begin(&mut shoot, OperationType::Create, false, at(0));
            shoot.metadata.generation = Some(generation);
            begin(&mut shoot, OperationType::Create, is_requested, at(hour));
            let fault = Fault { codes: vec![code.into()], ..Fault::new("no") };
            fail(&mut shoot, &[FailedStep { step: None, fault: &fault }], Duration::from_hours(12), at(hour));
            assert_eq!(shoot.status.last_operation.unwrap().state, expected, "{code} {hour} {generation}");
            assert_eq!(shoot.status.retry_cycle_start_time.is_none(), expected == Failed);
        }
    }
}
