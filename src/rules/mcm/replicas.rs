//! How many replicas a Shoot's machine-controller-manager (MCM) should have.
//!
//! [`decide`] is Gardener's rule, which Gardener evaluates once per operation. [`steer`] says what
//! a controller that evaluates it all the time may do with the answer.

use std::borrow::Borrow;

use crate::{
    error::{Refusal, Result},
    resources::{
        Key,
        annotations::FORCE_DELETION_ANNOTATION,
        extensions::Worker,
        gardener::{LastOperation, OperationType, Shoot},
        machines::MachineDeployment,
        workloads::McmDeployment,
    },
};

/// Everything that the two decisions depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    pub workerless: bool,
    pub deleting: bool,
    /// The deletion is to leave the cloud as it is.
    pub forced: bool,
    pub hibernation_enabled: bool,
    pub hibernated: bool,
    pub last_operation: Option<LastOperation>,
    pub leaving_seed: bool,
    pub machine_deployments: usize,
    /// The sum of the MachineDeployments' `status.replicas`.
    pub machines: i32,
    /// Whether a Worker has begun any operation on this seed.
    pub worker_started: bool,
    pub meltdown_protected: bool,
    /// `None` without a Deployment.
    pub current_replicas: Option<i32>,
}

impl Facts {
    /// Collects the facts from a Shoot and from the objects in its control plane's namespace.
    pub fn gather(
        shoot: &Shoot,
        machine_deployments: &[impl Borrow<MachineDeployment>],
        workers: &[impl Borrow<Worker>],
        deployment: Option<&McmDeployment>,
    ) -> Self {
        Self {
            workerless: shoot.spec.provider.workers.is_empty(),
            deleting: shoot.metadata.is_deleting(),
            forced: shoot.metadata.is_annotated_true(FORCE_DELETION_ANNOTATION),
            hibernation_enabled: shoot.spec.hibernation.enabled,
            hibernated: shoot.status.hibernated,
            last_operation: shoot.status.last_operation,
            leaving_seed: shoot.is_leaving_its_seed(),
            machine_deployments: machine_deployments.len(),
            machines: machine_deployments
                .iter()
                .map(|deployment| deployment.borrow().status.replicas.max(0))
                .fold(0, i32::saturating_add),
            worker_started: workers.iter().any(|worker| worker.borrow().status.last_operation.is_some()),
            meltdown_protected: deployment.is_some_and(McmDeployment::is_meltdown_protected),
            current_replicas: deployment.map(|deployment| deployment.spec.replicas),
        }
    }

    fn operation(&self) -> Option<OperationType> {
        self.last_operation.map(|operation| operation.r#type)
    }

    fn is_unfinished(&self, r#type: OperationType) -> bool {
        self.last_operation.is_some_and(|operation| operation.is_unfinished(r#type))
    }

    fn is_held_by_watchdog(&self) -> bool {
        self.meltdown_protected && !self.deleting && !self.hibernation_enabled && !self.hibernated
    }
}

/// The rules, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Rule {
    Workerless,
    Deleting,
    MeltdownProtection,
    MachinesExist,
    Hibernated,
    CreatedHibernated,
    HibernationChanging,
    Restoring,
    Awake,
}

/// The count that Gardener's rule gives, and the part of the rule that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub replicas: i32,
    pub rule: Rule,
}

/// Gardener's rule for MCM's replica count.
pub fn decide(facts: &Facts) -> Decision {
    use OperationType::{Create, Restore};
    let wants_sleep = facts.hibernation_enabled;
    let is_asleep = facts.hibernated;
    let operation = facts.operation();

    let (rule, replicas) = if facts.workerless {
        (Rule::Workerless, 0)
    } else if facts.deleting {
        (Rule::Deleting, 1)
    } else if facts.machines > 0 && facts.is_held_by_watchdog() && !matches!(operation, Some(Create | Restore)) {
        (Rule::MeltdownProtection, facts.current_replicas.unwrap_or(0))
    } else if facts.machines > 0 {
        (Rule::MachinesExist, 1)
    } else if wants_sleep && is_asleep {
        (Rule::Hibernated, 0)
    } else if wants_sleep && matches!(operation, None | Some(Create)) {
        (Rule::CreatedHibernated, 0)
    } else if wants_sleep != is_asleep {
        (Rule::HibernationChanging, 1)
    } else if operation == Some(Restore) {
        (Rule::Restoring, 0)
    } else {
        (Rule::Awake, 1)
    };
    Decision { replicas, rule }
}

impl Decision {
    /// Says in a sentence or two why the rule gives this count.
    pub fn explanation(self, facts: &Facts) -> String {
        match self.rule {
            Rule::Workerless => "The Shoot has no worker pools, so it needs no MCM.",
            Rule::Deleting => "The Shoot is being deleted, and MCM must delete its machines.",
            Rule::MeltdownProtection => {
                "dependency-watchdog has taken over the replica count, so that MCM does not replace nodes that are \
                 healthy but cut off."
            }
            Rule::MachinesExist => {
                return format!("The MachineDeployments report {} machine(s), which need MCM.", facts.machines);
            }
            Rule::Hibernated => "The Shoot is hibernated and has no machines.",
            Rule::CreatedHibernated => "The Shoot is created hibernated and has no machines.",
            Rule::HibernationChanging if facts.hibernated => "The Shoot is waking up, and MCM must create machines.",
            Rule::HibernationChanging => "The Shoot is going to sleep, and MCM runs until the Worker stops it.",
            Rule::Restoring => {
                "The last operation is a restore and no machines are reported. Started before its Machines are \
                 back, MCM would delete their VMs as orphans."
            }
            Rule::Awake => "The Shoot is awake.",
        }
        .to_owned()
    }
}

/// The count at which the controller keeps the Deployment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub replicas: i32,
    /// Set where the controller does not go by [`decide`].
    pub exception: Option<Exception>,
}

/// Why the controller keeps a count other than the rule's, or keeps it for another reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    Migrating,
    ForcedDeletion,
    HeldByWatchdog,
    WorkerRestores,
    RestoreSucceeded,
    StoppedByWorker,
}

impl Target {
    /// Says in a sentence or two why the controller keeps this count.
    pub fn explanation(self, facts: &Facts) -> String {
        self.exception.map_or_else(|| decide(facts).explanation(facts), |exception| exception.explanation().to_owned())
    }
}

impl Exception {
    fn explanation(self) -> &'static str {
        match self {
            Self::Migrating => "The Shoot is moving to another seed, and the migration decides when MCM runs.",
            Self::ForcedDeletion => "The deletion is forced, so MCM is not started to delete the machines.",
            Self::HeldByWatchdog => "dependency-watchdog holds the Deployment.",
            Self::WorkerRestores => "During a restore only the Worker starts MCM, once the Machines are back.",
            Self::RestoreSucceeded => "The restore has succeeded, so MCM runs again.",
            Self::StoppedByWorker => "The machines are gone, and the Worker has stopped MCM for hibernation.",
        }
    }
}

/// What the controller does with an existing Deployment. It never creates one.
pub fn steer(facts: &Facts) -> Option<Target> {
    let current = facts.current_replicas?;
    let Decision { replicas, rule } = decide(facts);
    let except = |replicas, exception| Target { replicas, exception: Some(exception) };
    let restoring = facts.is_unfinished(OperationType::Restore);
    // With no trace of the Worker, nothing is restored yet and a running MCM is a danger.
    let worker_has_acted = facts.machine_deployments > 0 || facts.worker_started;
    // A finished Create or Restore stays the last operation until the next reconciliation.
    let settled = !restoring && !facts.is_unfinished(OperationType::Create);

    Some(match rule {
        _ if facts.leaving_seed => except(current, Exception::Migrating),
        Rule::MachinesExist | Rule::Restoring | Rule::Awake if settled && facts.is_held_by_watchdog() => {
            except(current, Exception::HeldByWatchdog)
        }
        Rule::Deleting if facts.forced => except(current, Exception::ForcedDeletion),
        Rule::Deleting if restoring => except(current, Exception::WorkerRestores),
        Rule::Restoring if !restoring => except(1, Exception::RestoreSucceeded),
        Rule::Restoring if current > 0 && worker_has_acted => except(current, Exception::WorkerRestores),
        Rule::HibernationChanging if current == 0 && restoring => except(0, Exception::WorkerRestores),
        Rule::HibernationChanging if current == 0 && facts.hibernation_enabled => except(0, Exception::StoppedByWorker),
        _ => Target { replicas, exception: None },
    })
}

/// The count with which MCM is deployed, unless it must not be deployed at all.
///
/// Over an existing Deployment it goes by [`steer`], so that it undoes neither the Worker nor dependency-watchdog.
pub fn deployed_replicas(shoot: &Key, facts: &Facts) -> Result<i32> {
    if facts.workerless {
        return Err(Refusal::ShootWorkerless.because(format!("Shoot {shoot} has no worker pools, so it needs no MCM")));
    }
    if facts.leaving_seed {
        return Err(Refusal::ShootMigrating.because(format!(
            "Shoot {shoot} is moving to another seed, and an MCM on the old one could delete its machines; wait for \
             the restore to begin"
        )));
    }
    let current_replicas = facts.current_replicas.or(facts.is_unfinished(OperationType::Restore).then_some(0));
    Ok(steer(&Facts { current_replicas, ..*facts }).map_or(decide(facts).replicas, |target| target.replicas))
}

/// Refuses to remove an MCM that has machines, since nothing else would repair or delete them.
pub fn check_removable(shoot: &Key, facts: &Facts) -> Result<()> {
    if facts.machines == 0 {
        return Ok(());
    }
    Err(Refusal::MachinesExist.because(format!(
        "Shoot {shoot} has {} machine(s), which nothing would look after without MCM; hibernate it first, or set force",
        facts.machines
    )))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        resources::gardener::OperationState,
        testing::{seeded, vectors, view},
    };

    #[test]
    fn vectors_pass() {
        let cases = vectors("mcm-replicas");
        assert_eq!(cases.len(), 288);
        for case in cases {
            let deployments: Vec<MachineDeployment> =
                case["input"]["machineDeployments"].as_array().into_iter().flatten().cloned().map(view).collect();
            let facts = Facts::gather(&view(case["input"]["shoot"].clone()), &deployments, &[] as &[Worker], None);
            assert_eq!(decide(&facts).replicas, case["expected"]["replicas"], "{}", case["name"]);
        }
    }

    const OPERATION_TYPES: &[OperationType] =
        &[OperationType::Create, OperationType::Reconcile, OperationType::Restore, OperationType::Unknown];

    prop_compose! {
        fn any_facts()(
            flags in any::<[bool; 5]>(),
            rare in prop::array::uniform3(prop::bool::weighted(0.1)),
            r#type in prop::option::of(prop::sample::select(OPERATION_TYPES)),
            state in prop::sample::select(
                &[OperationState::Processing, OperationState::Succeeded, OperationState::Error][..]),
            machines in 0..2,
            idle_deployments in 0..2_usize,
            current in 0..3,
        ) -> Facts {
            Facts {
                workerless: rare[0],
                deleting: rare[1],
                forced: flags[4],
                leaving_seed: rare[2],
                hibernation_enabled: flags[0],
                hibernated: flags[1],
                worker_started: flags[2],
                meltdown_protected: flags[3],
                last_operation: r#type.map(|r#type| LastOperation { r#type, state, progress: 0 }),
                machine_deployments: idle_deployments + usize::from(machines > 0),
                machines,
                current_replicas: Some(current),
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, ..seeded() })]

        #[test]
        fn the_controller_settles_in_one_step(facts in any_facts()) {
            let target = steer(&facts).unwrap().replicas;
            let next = steer(&Facts { current_replicas: Some(target), ..facts }).unwrap();
            prop_assert_eq!(next.replicas, target);
        }

        #[test]
        fn the_controller_departs_from_the_rule_only_with_a_reason(facts in any_facts()) {
            let target = steer(&facts).unwrap();
            prop_assert!(target.exception.is_some() || target.replicas == decide(&facts).replicas);
        }

        #[test]
        fn mcm_is_never_started_where_it_could_take_vms_for_orphans(facts in any_facts()) {
            let unrestored = facts.is_unfinished(OperationType::Restore) && facts.machines == 0;
            if facts.leaving_seed || unrestored || (facts.deleting && facts.forced) {
                prop_assert_eq!(steer(&Facts { current_replicas: Some(0), ..facts }).unwrap().replicas, 0);
            }
        }

        #[test]
        fn mcm_is_never_stopped_while_it_has_machines(facts in any_facts()) {
            let running = Facts { current_replicas: Some(1), machines: 1, workerless: false, ..facts };
            prop_assert_eq!(steer(&running).unwrap().replicas, 1);
        }
    }
}
