//! What a Shoot's machines are doing, and when they may be copied to `Worker.status.state`.

use super::fleet::Health;
use crate::resources::{
    annotations::OPERATION_ANNOTATION,
    extensions::Worker,
    full::machines::MachineOperationState,
    gardener::{Agent, Operation, OperationType, Shoot},
    machines::{Machine, MachineDeployment, MachineOperation},
};

/// The first gardenlet that saves machines itself, and that the field misleads.
const FIRST_HARMED_MINOR: u64 = 82;

/// The failed operation of a Machine, which holds the provider's message.
pub fn failure<'a>(machine: &'a Machine, deployment: Option<&'a MachineDeployment>) -> Option<&'a MachineOperation> {
    let own = &machine.status.last_operation;
    match own.state {
        MachineOperationState::Failed => Some(own),
        MachineOperationState::Successful => None,
        // While MCM tries again, the last failure stands only in the deployment's status.
        _ => (deployment?.status.failed_machines.iter())
            .find(|failed| failed.name == machine.metadata.name)
            .map(|failed| &failed.last_operation),
    }
}

/// A few words such as `rolling, 5/18`. Up-to-date machines come first, because a stalled rollout
/// can have every machine available.
pub fn progress(deployment: &MachineDeployment) -> String {
    let wanted = deployment.spec.replicas;
    let status = &deployment.status;
    if wanted == 0 && status.replicas == 0 {
        "scaled to zero".to_owned()
    } else if wanted > 0 && status.updated_replicas < status.replicas {
        format!("rolling, {}/{wanted}", status.updated_replicas)
    } else if status.replicas != wanted {
        format!("scaling, {}/{wanted}", status.replicas)
    } else if status.available_replicas < wanted {
        format!("degraded, {}/{wanted}", status.available_replicas)
    } else {
        format!("ready, {wanted}/{wanted}")
    }
}

/// Whether a MachineDeployment is at rest, on its way, or has a machine that has failed.
pub fn health(deployment: &MachineDeployment) -> Health {
    let wanted = deployment.spec.replicas;
    let status = &deployment.status;
    if !status.failed_machines.is_empty() {
        Health::Unhealthy
    } else if [status.replicas, status.updated_replicas, status.available_replicas] == [wanted; 3] {
        Health::Healthy
    } else {
        Health::Progressing
    }
}

/// Why a Worker's state is left as it is, where that is no cause for concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Skip {
    #[strum(to_string = "it is no Worker of our type")]
    NotOurs,
    #[strum(to_string = "it is gone")]
    Gone,
    #[strum(to_string = "the Shoot is on another seed")]
    OtherSeed,
    #[strum(to_string = "controller shoot saves the machines itself")]
    SavedByShootController,
    #[strum(to_string = "the Worker is being deleted")]
    Deleting,
    #[strum(to_string = "the Worker is not created yet")]
    NotCreated,
    #[strum(to_string = "the Worker is migrating")]
    Migrating,
    #[strum(to_string = "the Worker is being restored")]
    Restoring,
    #[strum(to_string = "the Shoot is migrating")]
    ShootMigrating,
    #[strum(to_string = "the state is the input of a restore")]
    RestoreInput,
}

/// Why the machines must not be copied to a Worker's state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    Skip(Skip),
    /// The field would harm the gardenlet. The text is for the operator.
    Harm(String),
}

/// What is known of the seed that holds a Worker.
#[derive(Clone, Copy, Debug)]
pub struct SeedFacts<'a> {
    pub name: &'a str,
    /// The program that its Seed names, if there is a Seed.
    pub agent: Option<&'a Agent>,
    /// Whether a gardenlet has a Lease for it.
    pub has_gardenlet: bool,
}

/// What speaks against writing this Worker's state now.
pub fn objection(worker: &Worker, shoot: Option<&Shoot>, seed: SeedFacts<'_>) -> Option<Objection> {
    if shoot.and_then(Shoot::seed_name).is_some_and(|name| name != seed.name) {
        return Some(Objection::Skip(Skip::OtherSeed));
    }
    let shoots_agent = shoot.map(|shoot| &shoot.status.gardener);
    if shoots_agent.is_some_and(Agent::is_espalier) {
        return Some(Objection::Skip(Skip::SavedByShootController));
    }
    let gardenlets: Vec<_> = shoots_agent.into_iter().chain(seed.agent).filter(|it| !it.is_espalier()).collect();
    let harm = harm_to_gardenlet(&gardenlets, seed.has_gardenlet);
    harm.map(Objection::Harm).or_else(|| reason_to_wait(worker, shoot).map(Objection::Skip))
}

/// Why the state must stay as it is for now. A restore reads it, so it is frozen around one.
fn reason_to_wait(worker: &Worker, shoot: Option<&Shoot>) -> Option<Skip> {
    let requested = Operation::from_annotation(worker.metadata.annotation(OPERATION_ANNOTATION));
    let last = worker.status.last_operation.unwrap_or_default();
    if worker.metadata.is_deleting() {
        Some(Skip::Deleting)
    } else if last.is_unfinished(OperationType::Create) {
        Some(Skip::NotCreated)
    } else if requested == Some(Operation::Migrate) || last.r#type == OperationType::Migrate {
        Some(Skip::Migrating)
    } else if matches!(requested, Some(Operation::Restore | Operation::WaitForState))
        || last.is_unfinished(OperationType::Restore)
    {
        Some(Skip::Restoring)
    } else if shoot.is_some_and(Shoot::is_migrating) {
        Some(Skip::ShootMigrating)
    } else {
        None
    }
}

/// Why writing the state would harm the gardenlet, given the versions that the Shoot and its Seed
/// report. A gardenlet of unknown version counts as a new one.
fn harm_to_gardenlet(reported: &[&Agent], seed_has_gardenlet: bool) -> Option<String> {
    let mut known = reported.iter().filter(|agent| !agent.version.is_empty()).peekable();
    let version = if known.peek().is_none() && seed_has_gardenlet {
        "of unknown version"
    } else {
        &known.find(|agent| !agent.predates(FIRST_HARMED_MINOR))?.version
    };
    Some(format!(
        "status.state is not written: gardenlet {version} runs this Shoot, and from v1.82 on a gardenlet saves \
         machines in the ShootState itself and would restore none of them from this field. If the field still holds \
         machineDeployments, remove them before a migration."
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn only_a_gardenlet_known_to_be_old_is_safe() {
        for (versions, has_gardenlet, harmed) in [
            (["", ""], false, false),
            (["", ""], true, true),
            (["v1.81.7", ""], true, false),
            (["1.35.0", "v1.9.0"], true, false),
            (["v1.82.0-dev", ""], false, true),
            (["v1.149.3", ""], false, true),
            (["v1.81.0", "v1.82.0"], true, true),
            (["latest", ""], false, true),
        ] {
            let agents = versions.map(|version| Agent { version: version.into() });
            assert_eq!(harm_to_gardenlet(&agents.each_ref(), has_gardenlet).is_some(), harmed, "{versions:?}");
        }
    }

    #[test]
    fn the_state_is_written_only_between_migrations() {
        for (r#type, state, requested, waits) in [
            ("", "", "", false),
            ("", "", "wait-for-state", true),
            ("Create", "Processing", "", true),
            ("Create", "Succeeded", "", false),
            ("Reconcile", "Error", "reconcile", false),
            ("Reconcile", "Succeeded", "migrate", true),
            ("Reconcile", "Succeeded", "wait-for-state", true),
            ("Migrate", "Succeeded", "", true),
            ("Restore", "Error", "", true),
            ("Restore", "Succeeded", "restore", true),
            ("Restore", "Succeeded", "", false),
        ] {
            let worker = view(json!({
                "metadata": {"annotations": {OPERATION_ANNOTATION: requested}},
                "status": {"lastOperation": {"type": r#type, "state": state}},
            }));
            assert_eq!(reason_to_wait(&worker, None).is_some(), waits, "{type} {state} {requested}");
        }
    }

    #[test]
    fn progress_names_what_is_short() {
        for (wanted, [replicas, updated, available], expected) in [
            (0, [0, 0, 0], "scaled to zero"),
            (0, [2, 0, 2], "scaling, 2/0"),
            (3, [1, 1, 1], "scaling, 1/3"),
            (18, [18, 5, 18], "rolling, 5/18"),
            (3, [3, 3, 2], "degraded, 2/3"),
            (3, [3, 3, 3], "ready, 3/3"),
        ] {
            let status = json!({"replicas": replicas, "updatedReplicas": updated, "availableReplicas": available});
            assert_eq!(progress(&view(json!({"spec": {"replicas": wanted}, "status": status}))), expected);
        }
    }
}
