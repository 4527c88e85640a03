//! The life of a simulated Machine.

use std::time::Duration;

use jiff::Timestamp;

use super::pass::McmPass;
use crate::{
    error::Result,
    landscape::writer::Part,
    resources::{
        annotations::{SIMULATED_FAILURE_ANNOTATION, SIMULATED_STALL_ANNOTATION},
        full::{
            Time, Typed,
            machines::{
                FailedMachine, Machine, MachineOperation, MachineOperationState as OperationState,
                MachineOperationType as OperationType, MachinePhase as Phase,
            },
        },
        machines::NODE_LABEL,
    },
    rules::policy::time_left,
    sandbox::stand_ins::listed,
};

const BOOT_TIME: Duration = Duration::from_secs(1);
const REPLACE_FAILED_AFTER: Duration = Duration::from_mins(10);

/// Takes a Machine one step further. Returns whether it waits for something that no watch reports.
pub async fn reconcile(pass: &McmPass<'_>, machine: &Machine) -> Result<bool> {
    pass.claim(machine).await?;
    if machine.is_deleting() {
        delete(pass, machine).await?;
    } else if machine.provider_id().is_none() {
        create(pass, machine).await?;
    } else {
        return check_health(pass, machine).await;
    }
    Ok(pass.missing_for(machine).is_some())
}

async fn create(pass: &McmPass<'_>, machine: &Machine) -> Result<()> {
    let provider_id = match (pass.vms.get(machine.name()), refusal(pass, machine)) {
        (Some(provider_id), _) => provider_id.clone(),
        (None, None) => pass.cloud.create(pass.client.namespace(), machine.name())?,
        (None, Some(refusal)) => {
            return report(pass, machine, Phase::CrashLoopBackOff, failed(OperationType::Create, refusal)).await;
        }
    };
    let record = |live: &mut Machine| {
        live.set_label(NODE_LABEL, machine.name());
        live.spec.provider_id = Some(provider_id.clone());
    };
    listed::edit(pass.client, machine, Part::Main, &record).await?;
    let joining = operation(OperationType::Create, OperationState::Processing, "waiting for the node to join");
    report(pass, machine, Phase::Pending, joining).await
}

async fn delete(pass: &McmPass<'_>, machine: &Machine) -> Result<()> {
    if !pass.vms.contains_key(machine.name()) {
        return pass.release(machine).await;
    }
    if let Some(refusal) = refusal(pass, machine) {
        return report(pass, machine, Phase::Terminating, failed(OperationType::Delete, refusal)).await;
    }
    let has_pods = pass.nodes.as_ref().is_some_and(|nodes| nodes.undrained.contains(machine.name()));
    if has_pods || is_stalled(pass) || machine.phase() != Some(Phase::Terminating) {
        let draining = operation(OperationType::Delete, OperationState::Processing, "draining the node");
        return report(pass, machine, Phase::Terminating, draining).await;
    }
    pass.cloud.destroy(pass.client.namespace(), machine.name())?;
    pass.release(machine).await
}

/// Follows a Machine that has got its VM. Returns whether it waits for time to pass.
async fn check_health(pass: &McmPass<'_>, machine: &Machine) -> Result<bool> {
    let lost_vm = (!pass.vms.contains_key(machine.name())).then_some("NotFound: the VM is gone");
    if let Some(fault) = machine.annotation(SIMULATED_FAILURE_ANNOTATION).or(lost_vm) {
        if machine.phase() == Some(Phase::Failed) && has_had_its_phase_for(machine, REPLACE_FAILED_AFTER) {
            listed::delete(pass.client, machine).await?;
        } else {
            report(pass, machine, Phase::Failed, failed(OperationType::HealthCheck, fault)).await?;
        }
        return Ok(true);
    }
    if machine.phase() == Some(Phase::Pending) {
        if is_stalled(pass) {
            return Ok(false);
        }
        let has_joined = pass.nodes.as_ref().is_none_or(|nodes| nodes.joined.contains(machine.name()));
        if let Some(cause) = pass.nodes.as_ref().and_then(|nodes| nodes.failures.get(machine.name())) {
            let cause = format!("Internal: the machine does not come up: {cause}");
            report(pass, machine, Phase::Pending, failed(OperationType::Create, &cause)).await?;
            return Ok(true);
        }
        if !has_joined || !has_had_its_phase_for(machine, BOOT_TIME) {
            return Ok(true);
        }
    }
    let ready = operation(OperationType::Create, OperationState::Successful, "the node is ready");
    report(pass, machine, Phase::Running, ready).await?;
    Ok(false)
}

/// The error with which the cloud refuses to create or delete this Machine's VM.
fn refusal<'a>(pass: &McmPass<'a>, machine: &Machine) -> Option<&'a str> {
    pass.namespace.annotation(SIMULATED_FAILURE_ANNOTATION).or(pass.missing_for(machine))
}

fn is_stalled(pass: &McmPass<'_>) -> bool {
    pass.namespace.is_annotated_true(SIMULATED_STALL_ANNOTATION) || stalled_since(pass).is_some()
}

/// Lets the demo show a rollout that has stood still for long, right after it has started.
fn stalled_since(pass: &McmPass<'_>) -> Option<Timestamp> {
    pass.namespace.annotation(SIMULATED_STALL_ANNOTATION)?.parse().ok()
}

fn has_had_its_phase_for(machine: &Machine, span: Duration) -> bool {
    let since = machine.status.current_status.as_ref().and_then(|status| status.last_update_time.as_ref());
    since.is_some_and(|since| time_left(since.0, span, Timestamp::now()).is_none())
}

/// Writes the phase and the last operation. Their times move only if one of them changes.
async fn report(pass: &McmPass<'_>, machine: &Machine, phase: Phase, operation: MachineOperation) -> Result<()> {
    let set_status = |live: &mut Machine| {
        let known =
            live.status.last_operation.clone().map(|known| MachineOperation { last_update_time: None, ..known });
        if live.phase() == Some(phase) && known.as_ref() == Some(&operation) {
            return;
        }
        let now = Some(Time(stalled_since(pass).filter(|_| phase == Phase::Pending).unwrap_or_else(Timestamp::now)));
        let current = live.status.current_status.get_or_insert_default();
        current.phase = Some(phase);
        current.last_update_time.clone_from(&now);
        live.status.last_operation = Some(MachineOperation { last_update_time: now, ..operation.clone() });
    };
    listed::edit(pass.client, machine, Part::Status, &set_status).await
}

/// Whether a Machine counts as available to its set and its deployment.
pub fn is_available(machine: &Machine) -> bool {
    machine.phase() == Some(Phase::Running) && !machine.is_deleting()
}

/// How many Machines there are, as a status counts them.
pub fn count(machines: &[&Machine]) -> i32 {
    machines.len().try_into().unwrap_or(i32::MAX)
}

/// How many of these Machines are available.
pub fn count_available(machines: &[&Machine]) -> i32 {
    machines.iter().map(|machine| i32::from(is_available(machine))).sum()
}

/// The `failedMachines` of a set or a deployment.
pub fn failures(machines: &[&Machine]) -> Vec<FailedMachine> {
    let failure = |machine: &&Machine| {
        let last_operation = machine.status.last_operation.clone()?;
        let has_failed = last_operation.state == Some(OperationState::Failed);
        has_failed.then(|| FailedMachine { name: machine.name().into(), last_operation })
    };
    machines.iter().filter_map(failure).collect()
}

fn operation(r#type: OperationType, state: OperationState, description: &str) -> MachineOperation {
    MachineOperation {
        r#type: Some(r#type),
        state: Some(state),
        description: format!("Simulated: {description}"),
        ..MachineOperation::default()
    }
}

/// A `cause` may start with one of MCM's error codes, as in `PermissionDenied: the key is revoked`.
fn failed(r#type: OperationType, cause: &str) -> MachineOperation {
    let is_code = |code: &str| code.starts_with(char::is_uppercase) && code.chars().all(|it| it.is_ascii_alphabetic());
    let (code, message) = cause.split_once(": ").filter(|(code, _)| is_code(code)).unwrap_or(("Internal", cause));
    let operation = operation(r#type, OperationState::Failed, &format!("{message:.4000}"));
    MachineOperation { error_code: Some(code.into()), ..operation }
}
