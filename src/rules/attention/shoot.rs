//! The signals of a Shoot: its own status, its Seed's, and what is on its seed.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    conditions,
    level::{Attention, Level, Reach, with_codes},
    machines,
};
use crate::{
    resources::{
        Unreadable,
        annotations::{EMERGENCY_STOP_ANNOTATION, HIBERNATION_SET_ANNOTATION, IGNORE_ANNOTATION},
        gardener::{
            Operation, OperationState, OperationType, Seed, Shoot,
            conditions::{GARDENLET_READY, READY_FOR_MIGRATION, ShootConditionType, Status, find},
            shoot_status::{ConditionReport, LastError, RotationPhase},
        },
        machines::{Machine, MachineDeployment},
    },
    rules::{
        commands,
        fleet::phase::{ShootPhase, phase},
        policy::time_left,
    },
};

/// A scheduler takes less, so a Shoot that has no seed by then has none that fits.
const SCHEDULING_TIME: Duration = Duration::from_secs(5);
/// The constraint by which a Shoot waits for its user to update nodes.
const MANUAL_UPDATE: &str = "ManualInPlaceWorkersUpdated";
/// The reason of a constraint that says nothing, because the control plane is down.
const NOT_CHECKED: &str = "ConstraintNotChecked";

/// What is known of a Shoot beside the Shoot itself.
#[derive(Debug, Default)]
pub struct Surroundings {
    pub seed: Option<Arc<Seed>>,
    pub reach: Reach,
    pub deployments: Vec<Arc<MachineDeployment>>,
    /// They may be left out while the Shoot and all its MachineDeployments are at rest.
    pub machines: Vec<Arc<Machine>>,
    /// The errors of its Infrastructure and its Worker, each with that kind.
    pub extension_errors: Vec<(&'static str, LastError)>,
    /// Whether dependency-watchdog holds its MCM down.
    pub is_in_meltdown: bool,
    pub unreadable: Option<Arc<Unreadable>>,
    /// Whether an error without a code counts as work under way while it is retried. A gardenlet and an extension record
    /// one whenever nodes take longer to roll than the few minutes that they wait.
    pub expects_retries: bool,
}

/// The most urgent of a Shoot's signals.
pub fn judge(shoot: &Shoot, around: &Surroundings, now: Timestamp) -> Attention {
    let mut signals = Vec::new();
    // The error that has failed a Shoot explains whatever else is wrong with it.
    signals.extend(operation_error(shoot).filter(|_| shoot.has_failed()));
    signals.extend(silence(shoot, around));
    signals.extend(blockade(shoot, around, now));
    // What a silent seed last showed is out of date.
    let is_seed_silent = matches!(around.reach, Reach::Silent(_));
    if !is_seed_silent {
        signals.extend(on_seed(shoot, around, now));
    }
    let has_code = shoot.status.last_errors.iter().any(|error| !error.codes.is_empty());
    signals.extend(operation_error(shoot).filter(|_| has_code || !around.expects_retries));
    // A gardenlet that still reports can find a fault, though its seed is out of this server's reach.
    let still_counts =
        |check: &Attention| !is_seed_silent || (check.level == Level::Failing && has_live_gardenlet(around));
    signals.extend(health_checks(shoot, now).into_iter().filter(still_counts));
    signals.extend(meltdown(around));
    signals.extend(maintenance(shoot, now));
    signals.extend(operation(shoot, around, now));
    signals.extend(remarks(shoot));
    let most_urgent = Attention::most_urgent(signals).unwrap_or_default();
    match shoot.seed_name() {
        Some(seed) if most_urgent.level == Level::Ok && around.reach == Reach::NotConnected => {
            let cause = format!("Seed {seed} is not connected, so its control plane and machines were not checked");
            Attention::new(Level::Unknown, cause, None)
        }
        _ => most_urgent,
    }
}

fn operation_error(shoot: &Shoot) -> Option<Attention> {
    let status = &shoot.status;
    let last = status.last_operation?;
    let report = &status.operation_report;
    let words = match (status.last_errors.first(), last.state) {
        (_, OperationState::Succeeded) => return None,
        (Some(error), _) => with_codes(&error.description, &error.codes),
        (None, OperationState::Error | OperationState::Failed) => report.description.to_string(),
        (None, _) => return None,
    };
    let outcome = if shoot.has_failed() { "has failed" } else { "is retried after an error" };
    let cause = format!("{} {outcome}: {words}", last.r#type);
    Some(Attention::new(Level::Failing, cause.trim_end_matches([':', ' ']), report.began.or(report.updated)))
}

/// Says if the Shoot's status, or what its seed showed, is no longer kept current.
pub fn silence(shoot: &Shoot, around: &Surroundings) -> Option<Attention> {
    let seed = shoot.seed_name()?;
    if let Some(silence) = around.reach.silence(seed) {
        return Some(silence);
    }
    let ready = find(&around.seed.as_ref()?.status.conditions, GARDENLET_READY)?;
    let cause = || format!("The gardenlet of seed {seed} has stopped reporting");
    matches!(ready.status, Status::Unknown | Status::False)
        .then(|| Attention::new(Level::Unknown, cause(), ready.last_transition_time))
}

fn has_live_gardenlet(around: &Surroundings) -> bool {
    // Espalier itself reaches a seed in one way only, so its own checks would report just the silence.
    let seed = around.seed.as_ref().filter(|seed| !seed.status.gardener.is_espalier());
    let ready = seed.and_then(|seed| find(&seed.status.conditions, GARDENLET_READY));
    ready.is_some_and(|ready| ready.status == Status::True)
}

/// Work that is asked for, and that nothing will take up until a person acts.
pub fn blockade(shoot: &Shoot, around: &Surroundings, now: Timestamp) -> Option<Attention> {
    let Shoot { metadata, status, .. } = shoot;
    let stuck = |cause: String, since| Some(Attention::new(Level::Stuck, cause, since));
    if shoot.lacks_a_seed() && !metadata.is_deleting() {
        let created = metadata.creation_timestamp;
        let is_new = created.is_some_and(|created| time_left(created, SCHEDULING_TIME, now).is_some());
        return match &*status.operation_report.description {
            "" if is_new => None,
            "" => stuck("No seed has been chosen for it; check its region and provider".into(), created),
            refusal => stuck(refusal.into(), created),
        };
    }
    if let Some(operation) = commands::unserved(shoot).next() {
        let cause = format!("Nothing will take up the operation {operation:.60}, which Espalier does not carry out");
        return stuck(cause, None);
    }
    let is_blocking = |report: &&ConditionReport| {
        let applies =
            *report.r#type == *MANUAL_UPDATE || (*report.r#type == *READY_FOR_MIGRATION && shoot.is_leaving_its_seed());
        applies && report.status == Status::False
    };
    if let Some(report) = status.constraint_reports.iter().find(is_blocking) {
        return stuck(conditions::words(report), report.since);
    }
    let is_waiting = has_unseen_change(shoot) || !phase(shoot).is_settled();
    let stopped = around.seed.as_ref().filter(|seed| seed.metadata.is_annotated_true(EMERGENCY_STOP_ANNOTATION));
    match stopped {
        Some(seed) if is_waiting => stuck(format!("Seed {} has an emergency stop", seed.metadata.name), None),
        _ if has_unseen_change(shoot) && metadata.is_annotated_true(IGNORE_ANNOTATION) => {
            stuck(format!("A change waits, and the Shoot has the annotation {IGNORE_ANNOTATION}"), None)
        }
        _ => None,
    }
}

/// An agent writes the generation when it begins. One that has never written it says nothing by that.
fn has_unseen_change(shoot: &Shoot) -> bool {
    (1..shoot.metadata.generation).contains(&shoot.status.observed_generation)
}

fn on_seed(shoot: &Shoot, around: &Surroundings, now: Timestamp) -> Vec<Attention> {
    let mut signals = machines::signals(&around.deployments, &around.machines, now);
    let report = &shoot.status.operation_report;
    for (kind, error) in
        around.extension_errors.iter().filter(|(_, it)| !(around.expects_retries && it.codes.is_empty()))
    {
        let cause = format!("Its {kind} reports: {}", with_codes(&error.description, &error.codes));
        signals.push(Attention::new(Level::Failing, cause, report.began.or(report.updated)));
    }
    signals.extend(around.unreadable.iter().map(|object| Attention::new(Level::Unknown, object.message(), None)));
    signals
}

fn health_checks(shoot: &Shoot, now: Timestamp) -> Vec<Attention> {
    // Conditions mean nothing while the cluster does not exist yet, or is being taken apart.
    if shoot.metadata.is_deleting() || shoot.is_unfinished(OperationType::Create) {
        return Vec::new();
    }
    // While an operation runs, it speaks for the conditions that wait for it.
    let is_settled = phase(shoot).is_settled();
    let reports = shoot.status.condition_reports.iter();
    let mut reports: Vec<_> = reports.filter(|report| is_settled || report.status != Status::Progressing).collect();
    reports.sort_by_key(|report| match report.r#type.parse().unwrap_or_default() {
        ShootConditionType::ControlPlaneHealthy => 0,
        ShootConditionType::APIServerAvailable => 1,
        ShootConditionType::EveryNodeReady => 2,
        _ => 3,
    });
    reports.into_iter().map(|report| conditions::judge(report, shoot.status.operation_report.updated, now)).collect()
}

fn meltdown(around: &Surroundings) -> Option<Attention> {
    let cause = "dependency-watchdog has stopped its machine-controller-manager, because its nodes are out of reach";
    around.is_in_meltdown.then(|| Attention::new(Level::Failing, cause, None))
}

fn maintenance(shoot: &Shoot, now: Timestamp) -> Option<Attention> {
    let last = shoot.status.last_maintenance?;
    match last.state {
        _ if shoot.metadata.is_deleting() => None,
        OperationState::Failed | OperationState::Error => {
            let cause = format!("The last maintenance has failed: {}", shoot.status.maintenance_failure);
            Some(Attention::new(Level::Failing, cause.trim_end_matches([':', ' ']), last.triggered_time))
        }
        OperationState::Processing => Some(Attention::under_way("It is being maintained", last.triggered_time, now)),
        _ => None,
    }
}

/// The operation that runs or waits. A long one counts as moving for as long as its machines do.
fn operation(shoot: &Shoot, around: &Surroundings, now: Timestamp) -> Option<Attention> {
    let Shoot { metadata, status, .. } = shoot;
    let phase = phase(shoot);
    if phase.is_settled() {
        let is_asked = has_unseen_change(shoot) || shoot.requests(Operation::Maintain);
        return is_asked.then(|| Attention::new(Level::Working, "A request waits to be taken up", None));
    }
    let running = status.last_operation.filter(|last| last.state != OperationState::Succeeded);
    let requested = match phase {
        ShootPhase::Deleting => metadata.deletion_timestamp,
        ShootPhase::Hibernating | ShootPhase::Waking => metadata.annotated_time(HIBERNATION_SET_ANNOTATION),
        ShootPhase::Creating | ShootPhase::Unscheduled if running.is_none() => metadata.creation_timestamp,
        _ => None,
    };
    let phase: &str = phase.into();
    let Some(running) = running else {
        // An earlier request's time can remain in the annotation.
        let requested = requested.filter(|time| Some(*time) >= status.operation_report.updated);
        return Some(Attention::under_way(format!("{phase}: it waits for its seed to begin"), requested, now));
    };
    let last_progress = status.operation_report.updated.max(machines::last_change(&around.machines)).max(requested);
    let cause = format!("{phase} at {}%: {}", running.progress, status.operation_report.description);
    Some(Attention::under_way(cause.trim_end_matches([':', ' ']), last_progress, now))
}

/// What may matter later, and needs nobody now.
fn remarks(shoot: &Shoot) -> Vec<Attention> {
    let status = &shoot.status;
    let is_warning = |report: &&ConditionReport| report.status == Status::False && *report.reason != *NOT_CHECKED;
    let warnings = status.constraint_reports.iter().filter(is_warning);
    let mut remarks: Vec<_> = warnings.map(|it| Attention::new(Level::Ok, conditions::words(it), it.since)).collect();
    let rotations = [
        ("certificate authorities", status.rotations.certificate_authorities.phase),
        ("service account key", status.rotations.service_account_key.phase),
        ("etcd encryption key", status.rotations.etcd_encryption_key.phase),
    ];
    for (what, phase) in rotations {
        if matches!(phase, RotationPhase::Prepared | RotationPhase::WaitingForWorkersRollout) {
            let cause = format!("The rotation of its {what} is {phase}, and waits for its user");
            remarks.push(Attention::new(Level::Ok, cause, None));
        }
    }
    remarks
}
