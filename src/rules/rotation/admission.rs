//! When a request for a rotation is refused. Gardener's API server refuses the same.

use super::{
    phases,
    request::{Request, Subject},
};
use crate::{
    resources::{
        full::gardener::{Shoot, shoot_status::RotationPhase},
        gardener,
    },
    rules::admission::rotations::{is_built, is_changing_encryption},
};

/// Fails unless the request applies to the Shoot now. The error is a clause about the Shoot.
pub fn check(shoot: &Shoot, view: &gardener::Shoot, request: &Request) -> Result<(), String> {
    let subjects = phases::subjects(shoot, request);
    let is_asleep = view.spec.hibernation.enabled || view.status.hibernated;
    let needs_the_cluster = matches!(request, Request::RollWorkers(_))
        || subjects.iter().any(|subject| matches!(subject, Subject::ServiceAccountKey | Subject::EncryptionKey));
    if is_asleep && needs_the_cluster {
        return Err("it is hibernated; wake it first".into());
    }
    let is_in_two_steps = matches!(request, Request::Start(Some(subject)) | Request::Complete(Some(subject))
        if *subject == Subject::EncryptionKey);
    if is_in_two_steps && phases::encrypts_in_one_step(shoot) {
        let whole = Request::Whole(Subject::EncryptionKey);
        return Err(format!("from Kubernetes 1.34 on, the encryption key is rotated in one step; use {whole}"));
    }
    match request {
        Request::RollWorkers(pools) => check_pools(shoot, &subjects, pools),
        Request::Complete(_) => subjects.into_iter().try_for_each(|subject| check_prepared(shoot, subject)),
        _ => subjects.into_iter().try_for_each(|subject| check_start(shoot, view, subject)),
    }
}

/// Fails for a Shoot on which a request would only lie and wait.
pub fn check_askable(shoot: &gardener::Shoot) -> Result<(), String> {
    if shoot.metadata.is_simulated() && !shoot.status.gardener.is_espalier() {
        Err("it is simulated, and has no credentials; create a Shoot of your own".into())
    } else if shoot.metadata.is_deleting() {
        Err("it is being deleted".into())
    } else if shoot.has_failed() {
        Err("its last operation has failed; retry it first".into())
    } else {
        Ok(())
    }
}

/// Whether a rotation has been asked for or is under way, and goes on without its user.
pub fn is_busy(shoot: &Shoot, view: &gardener::Shoot) -> bool {
    let is_asked = view.requested_operations().any(|operation| operation.parse::<Request>().is_ok());
    let is_rolling = |subject: &Subject| {
        subject.of(&shoot.status.credentials.rotation).phase == Some(RotationPhase::WaitingForWorkersRollout)
            && view.is_unfinished(gardener::OperationType::Reconcile)
    };
    is_asked
        || phases::completes_by_itself(shoot)
        || Subject::ALL.iter().any(|subject| phases::is_under_way(shoot, *subject) || is_rolling(subject))
}

fn check_start(shoot: &Shoot, view: &gardener::Shoot, subject: Subject) -> Result<(), String> {
    let rotation = subject.of(&shoot.status.credentials.rotation);
    let in_place = view.spec.provider.workers.iter().find(|pool| pool.update_strategy.ends_with("InPlaceUpdate"));
    let in_place = in_place.filter(|_| Subject::ON_MACHINES.contains(&subject) && view.status.gardener.is_espalier());
    if !is_built(view) {
        Err("it is being created, moved or deleted; try again once that has succeeded".into())
    } else if !rotation.is_at_rest() {
        Err(format!("the last rotation of {subject} is not complete"))
    } else if subject == Subject::SshKeypair && !shoot.has_ssh_access() {
        Err("its machines have no SSH access".into())
    } else if subject == Subject::EncryptionKey && is_changing_encryption(view) {
        Err("a change to its encrypted resources is not rolled out yet".into())
    } else if let Some(pool) = in_place {
        Err(format!("pool {} is updated in place, and Espalier gives new credentials only to new machines", pool.name))
    } else {
        Ok(())
    }
}

fn check_prepared(shoot: &Shoot, subject: Subject) -> Result<(), String> {
    let rotation = subject.of(&shoot.status.credentials.rotation);
    match rotation.phase {
        Some(RotationPhase::Prepared) => Ok(()),
        Some(phase) if !rotation.is_at_rest() => Err(format!("the rotation of {subject} is {phase}, not Prepared")),
        _ => Err(format!("no rotation of {subject} has been started")),
    }
}

fn check_pools(shoot: &Shoot, waiting: &[Subject], pools: &[String]) -> Result<(), String> {
    if waiting.is_empty() {
        return Err("no rotation waits for its machines".into());
    }
    let exists = |name: &&String| shoot.spec.provider.workers.iter().any(|pool| pool.name == **name);
    pools.iter().find(|name| !exists(name)).map_or(Ok(()), |name| Err(format!("it has no pool {name:.40?}")))
}

/// The request that takes a Shoot's credentials one step further: it starts a rotation of all, replaces the machines
/// that were left out, or completes what is prepared.
pub fn next_request(shoot: &Shoot) -> Request {
    let rotations = &shoot.status.credentials.rotation;
    let pending = Subject::ON_MACHINES.iter().flat_map(|subject| &subject.of(rotations).pending_workers_rollouts);
    let mut pools: Vec<String> = pending.map(|pool| pool.name.clone()).collect();
    pools.sort();
    pools.dedup();
    let of_all = phases::subjects(shoot, &Request::Complete(None));
    let begun: Vec<Subject> = of_all.iter().copied().filter(|subject| !subject.of(rotations).is_at_rest()).collect();
    match begun.first() {
        _ if !pools.is_empty() => Request::RollWorkers(pools),
        None => Request::Start(None),
        Some(_) if begun == of_all => Request::Complete(None),
        Some(first) => Request::Complete(Some(*first)),
    }
}
