//! What a Shoot's status says about its rotations. It is all that the flow knows of them.

use std::time::Duration;

use jiff::Timestamp;

use super::request::{Request, Subject};
use crate::{
    resources::full::{
        Time,
        gardener::{
            Shoot,
            shoot_status::{PendingPool, Rotation, RotationPhase},
        },
    },
    rules::{
        policy::end_of,
        versions::{self, Version},
    },
};

/// From this version of Kubernetes on, the encryption key is rotated only as a whole.
const ONE_STEP_ENCRYPTION: Version = Version::new(1, 34, 0);

/// Whether the Shoot's encryption key can no longer be rotated in two steps.
pub fn encrypts_in_one_step(shoot: &Shoot) -> bool {
    versions::parse(&shoot.spec.kubernetes.version).is_some_and(|version| version >= ONE_STEP_ENCRYPTION)
}

/// The credentials of this Shoot that a request concerns.
pub fn subjects(shoot: &Shoot, request: &Request) -> Vec<Subject> {
    let rotations = &shoot.status.credentials.rotation;
    let is_concerned = |subject: &Subject| match request {
        Request::Start(Some(named))
        | Request::StartWithoutWorkers(Some(named))
        | Request::Complete(Some(named))
        | Request::Whole(named) => subject == named,
        Request::Start(None) | Request::StartWithoutWorkers(None) => {
            *subject != Subject::SshKeypair || shoot.has_ssh_access()
        }
        Request::Complete(None) if *subject == Subject::EncryptionKey => !encrypts_in_one_step(shoot),
        Request::Complete(None) => Subject::ON_MACHINES.contains(subject),
        Request::RollWorkers(_) => subject.of(rotations).phase == Some(RotationPhase::WaitingForWorkersRollout),
    };
    Subject::ALL.into_iter().filter(is_concerned).collect()
}

/// Writes a request that has been admitted into the status.
pub fn take(shoot: &mut Shoot, request: &Request, now: Timestamp) {
    let pools: Vec<String> = shoot.spec.provider.workers.iter().map(|pool| pool.name.clone()).collect();
    let is_whole = matches!(request, Request::Whole(_)) || encrypts_in_one_step(shoot);
    for subject in subjects(shoot, request) {
        let rotation = subject.of_mut(&mut shoot.status.credentials.rotation);
        match request {
            Request::RollWorkers(rolled) => rotation.pending_workers_rollouts.retain(|it| !rolled.contains(&it.name)),
            Request::Complete(_) => complete(rotation, now),
            Request::StartWithoutWorkers(_) if Subject::ON_MACHINES.contains(&subject) => {
                start_without(&pools, rotation, now);
            }
            _ => start(subject, rotation, is_whole, now),
        }
    }
}

fn start(subject: Subject, rotation: &mut Rotation, is_whole: bool, now: Timestamp) {
    rotation.phase = Subject::IN_TWO_STEPS.contains(&subject).then_some(RotationPhase::Preparing);
    rotation.auto_complete_after_prepared = (subject == Subject::EncryptionKey).then_some(is_whole);
    note_start(rotation, now);
}

fn start_without(pools: &[String], rotation: &mut Rotation, now: Timestamp) {
    let last_initiation_time = rotation.last_initiation_time.clone();
    let pending =
        |name: &String| PendingPool { name: name.clone(), last_initiation_time: last_initiation_time.clone() };
    rotation.pending_workers_rollouts = pools.iter().map(pending).collect();
    rotation.phase = Some(RotationPhase::PreparingWithoutWorkersRollout);
    note_start(rotation, now);
}

/// Keys are ordered by this time in whole seconds, so it must grow even if the clock does not.
fn note_start(rotation: &mut Rotation, now: Timestamp) {
    let last = rotation.began().max(rotation.last_completion_time.as_ref().map(|time| time.0));
    let earliest = last.map(|last| end_of(last, Duration::from_secs(1)));
    rotation.last_initiation_time = Some(Time(now.max(earliest.unwrap_or_default())));
    rotation.last_initiation_finished_time = None;
    rotation.last_completion_triggered_time = None;
}

fn complete(rotation: &mut Rotation, now: Timestamp) {
    rotation.phase = Some(RotationPhase::Completing);
    rotation.last_completion_triggered_time = Some(Time(now));
}

/// Whether the encryption key's rotation now goes on to its completion unasked.
pub fn completes_by_itself(shoot: &Shoot) -> bool {
    let rotation = &shoot.status.credentials.rotation.etcd_encryption_key;
    let is_whole = rotation.auto_complete_after_prepared == Some(true) || encrypts_in_one_step(shoot);
    rotation.phase == Some(RotationPhase::Prepared) && is_whole
}

/// Makes the changes that need no request, at the start of a reconcile.
pub fn carry_on(shoot: &mut Shoot, now: Timestamp) {
    if completes_by_itself(shoot) {
        complete(&mut shoot.status.credentials.rotation.etcd_encryption_key, now);
    }
    // A Shoot that sleeps has no machines, and wakes with new ones.
    let is_awake = !shoot.wants_hibernation();
    let pools = &shoot.spec.provider.workers;
    for subject in Subject::ON_MACHINES {
        let pending = &mut subject.of_mut(&mut shoot.status.credentials.rotation).pending_workers_rollouts;
        pending.retain(|pending| is_awake && pools.iter().any(|pool| pool.name == pending.name));
    }
}

/// Whether a reconcile has work to do on the keys of this subject.
pub fn is_under_way(shoot: &Shoot, subject: Subject) -> bool {
    let rotation = subject.of(&shoot.status.credentials.rotation);
    match rotation.phase {
        None => !rotation.is_at_rest(),
        Some(phase) => rotation.is_preparing() || phase == RotationPhase::Completing,
    }
}

/// Moves each rotation to its next phase, after a reconcile has succeeded.
pub fn advance(shoot: &mut Shoot, now: Timestamp) {
    let is_asleep = shoot.wants_hibernation();
    for subject in Subject::ALL {
        // Their work is inside the cluster, and is done when that wakes.
        let needs_the_cluster = matches!(subject, Subject::ServiceAccountKey | Subject::EncryptionKey);
        if !(is_asleep && needs_the_cluster) {
            advance_one(subject.of_mut(&mut shoot.status.credentials.rotation), now);
        }
    }
}

fn advance_one(rotation: &mut Rotation, now: Timestamp) {
    use RotationPhase::{
        Completed, Completing, Prepared, Preparing, PreparingWithoutWorkersRollout, WaitingForWorkersRollout,
    };
    match rotation.phase {
        Some(Preparing | PreparingWithoutWorkersRollout | WaitingForWorkersRollout) => {
            let has_old_machines = !rotation.pending_workers_rollouts.is_empty();
            rotation.phase = Some(if has_old_machines { WaitingForWorkersRollout } else { Prepared });
            rotation.last_initiation_finished_time = (!has_old_machines).then_some(Time(now));
        }
        Some(Completing) => {
            *rotation = Rotation {
                phase: Some(Completed),
                last_initiation_time: rotation.last_initiation_time.take(),
                last_completion_time: Some(Time(now)),
                ..Rotation::default()
            };
        }
        None if !rotation.is_at_rest() => rotation.last_completion_time = rotation.began().max(Some(now)).map(Time),
        _ => {}
    }
}

/// The phase that users are told, which a rotation in one step has too. There is none before the first rotation.
pub fn shown(rotation: &Rotation) -> Option<RotationPhase> {
    let implied = if rotation.is_at_rest() { RotationPhase::Completed } else { RotationPhase::Preparing };
    let stated = rotation.phase.filter(|phase| *phase != RotationPhase::NotStarted);
    stated.or(rotation.began().map(|_| implied))
}

/// When the rotation began from which a pool's machines are to have these credentials.
pub fn time_for_pool(shoot: &Shoot, subject: Subject, pool: &str) -> Option<Timestamp> {
    let rotation = subject.of(&shoot.status.credentials.rotation);
    match rotation.pending_workers_rollouts.iter().find(|pending| pending.name == pool) {
        Some(pending) => pending.last_initiation_time.as_ref().map(|time| time.0),
        None => rotation.began(),
    }
}
