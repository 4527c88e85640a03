//! What the machine-controller-manager (MCM) says about a Shoot's machines.

use std::sync::Arc;

use jiff::Timestamp;

use super::level::{Attention, Level, with_codes};
use crate::{
    resources::{
        full::machines::{ConditionStatus, DeploymentConditionType, MachinePhase},
        machines::{Machine, MachineCondition, MachineDeployment, MachineOperation},
    },
    rules::{
        fleet::Health,
        worker_state::{failure, health, progress},
    },
};

/// Whether a MachineDeployment has all its machines, so that they need no look of their own.
pub fn is_at_rest(deployment: &MachineDeployment) -> bool {
    health(deployment) == Health::Healthy && fault(deployment).is_none()
}

/// The condition by which MCM says that it has stopped working on a MachineDeployment.
pub fn fault(deployment: &MachineDeployment) -> Option<&MachineCondition> {
    deployment.status.conditions.iter().find(|condition| match condition.r#type {
        DeploymentConditionType::Frozen | DeploymentConditionType::ReplicaFailure => {
            condition.status == ConditionStatus::True
        }
        DeploymentConditionType::Progressing => condition.status == ConditionStatus::False,
        DeploymentConditionType::Available | DeploymentConditionType::Other => false,
    })
}

/// When a machine last came, went or became ready.
pub fn last_change(machines: &[Arc<Machine>]) -> Option<Timestamp> {
    machines.iter().filter_map(|machine| machine.in_phase_since()).max()
}

/// Each machine and each MachineDeployment that is not at rest, with the machines first.
pub fn signals(deployments: &[Arc<MachineDeployment>], machines: &[Arc<Machine>], now: Timestamp) -> Vec<Attention> {
    let mut signals: Vec<Attention> = machines.iter().filter_map(|it| judge(it, failure(it, None), now)).collect();
    let last_change = last_change(machines);
    for deployment in deployments.iter().filter(|deployment| !is_at_rest(deployment)) {
        let name = &deployment.metadata.name;
        // While MCM tries again, a machine's last failure stands only here.
        for failed in &deployment.status.failed_machines {
            let machine = machines.iter().find(|machine| machine.metadata.name == failed.name);
            let cause = format!("Machine {} has failed: {}", failed.name, words(&failed.last_operation));
            signals.push(Attention::new(Level::Failing, cause, machine.and_then(|it| it.in_phase_since())));
        }
        if let Some(MachineCondition { r#type, status, message, last_transition_time }) = fault(deployment) {
            let cause = format!("MachineDeployment {name} has {type} {status}: {message}");
            signals.push(Attention::new(Level::Failing, cause, *last_transition_time));
        }
        signals.push(Attention::under_way(
            format!("MachineDeployment {name} is {}", progress(deployment)),
            last_change,
            now,
        ));
    }
    signals
}

/// Judges one machine, unless it is running. `failed` is its operation that has failed, if any has.
pub fn judge(machine: &Machine, failed: Option<&MachineOperation>, now: Timestamp) -> Option<Attention> {
    let since = machine.in_phase_since();
    let say = |state: &str, operation: &MachineOperation| match words(operation).as_str() {
        "" => format!("Machine {} {state}", machine.metadata.name),
        words => format!("Machine {} {state}: {words}", machine.metadata.name),
    };
    let last = &machine.status.last_operation;
    let state = match (failed, machine.phase()) {
        (Some(failed), _) => return Some(Attention::new(Level::Failing, say("has failed", failed), since)),
        (_, Some(MachinePhase::Failed | MachinePhase::CrashLoopBackOff)) => {
            return Some(Attention::new(Level::Failing, say("has failed", last), since));
        }
        (_, Some(MachinePhase::Unknown)) => {
            return Some(Attention::new(Level::Failing, say("has an unhealthy node", last), since));
        }
        _ if machine.metadata.is_deleting() => "is being removed",
        (_, Some(MachinePhase::Running | MachinePhase::Available)) => return None,
        (_, Some(MachinePhase::Pending)) => "has not joined",
        (_, Some(MachinePhase::Terminating)) => "is being removed",
        (_, Some(MachinePhase::Other)) => &format!("is {}", machine.status.current_status.phase),
        (_, None) if machine.spec.provider_id.is_empty() => "has no VM yet",
        (_, None) => "has a VM, but MCM has not reported on it",
    };
    Some(Attention::under_way(say(state, last), since, now))
}

/// The provider's message with its code.
pub fn words(operation: &MachineOperation) -> String {
    with_codes(&operation.description, std::slice::from_ref(&operation.error_code))
}
