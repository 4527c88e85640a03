//! When a Shoot cannot be hibernated. Waking has no refusal of its own.

use super::rotations::is_changing_encryption;
use crate::resources::{
    annotations::DEFERRED_OPERATION_ANNOTATION,
    gardener::{
        Shoot,
        conditions::{ShootConditionType, Status},
        shoot_status::RotationPhase::{Completing, Preparing, PreparingWithoutWorkersRollout},
    },
};

/// The operations that start like this need a running cluster.
const NEED_A_RUNNING_CLUSTER: [&str; 5] = [
    "rotate-credentials-",
    "rotate-serviceaccount-key-",
    "rotate-etcd-encryption-key",
    "rotate-rollout-workers",
    "rollout-workers",
];

/// Why hibernation would be refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub reason: String,
    /// Whether it stays until a person acts. Any other passes with the operation or the check that is under way.
    pub is_lasting: bool,
}

/// What keeps a Shoot that is awake from being hibernated now.
pub fn obstacle(shoot: &Shoot) -> Option<Obstacle> {
    let lasting = |reason| Obstacle { reason, is_lasting: true };
    let passing = |reason: &str| Obstacle { reason: reason.into(), is_lasting: false };
    let status = &shoot.status;
    let deferred = shoot.metadata.annotation(DEFERRED_OPERATION_ANNOTATION).unwrap_or_default();
    let mut operations = shoot.requested_operations().chain(deferred.split(';').map(str::trim));
    if let Some(operation) = operations.find(|it| NEED_A_RUNNING_CLUSTER.iter().any(|start| it.starts_with(start))) {
        return Some(lasting(format!("the operation {operation:.60} waits, and needs a running cluster")));
    }
    let constraint =
        status.constraint_reports.iter().find(|it| it.r#type.parse() == Ok(ShootConditionType::HibernationPossible));
    // Espalier's own check follows within moments, and a hibernation that begins before it does no harm.
    let is_about_to_be_checked = |it: Status| it == Status::Progressing && status.gardener.is_espalier();
    if let Some(constraint) = constraint.filter(|it| !is_about_to_be_checked(it.status)) {
        let reason = format!("constraint HibernationPossible is {}: {}", constraint.status, constraint.message);
        let reason = reason.trim_end_matches([':', ' ']).to_owned();
        return Some(Obstacle { reason, is_lasting: constraint.status == Status::False });
    }
    if matches!(status.rotations.etcd_encryption_key.phase, Preparing | Completing) {
        return Some(passing("its etcd encryption key is being rotated"));
    }
    if matches!(status.rotations.service_account_key.phase, Preparing | PreparingWithoutWorkersRollout | Completing) {
        return Some(passing("its service account key is being rotated"));
    }
    is_changing_encryption(shoot).then(|| passing("a change to its encrypted resources is not rolled out yet"))
}
