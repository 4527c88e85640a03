//! What a Shoot is doing, in one word.

use crate::{
    resources::gardener::{OperationState, OperationType, Shoot},
    rules::operation,
};

/// What a Shoot is doing. The API calls it the Shoot's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum ShootPhase {
    Failed,
    Error,
    Deleting,
    Migrating,
    Restoring,
    Unscheduled,
    Creating,
    Hibernated,
    Hibernating,
    Waking,
    Ready,
    Reconciling,
}

impl ShootPhase {
    /// Whether the Shoot is as its spec says, with nothing under way.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Ready | Self::Hibernated)
    }
}

/// What the Shoot is doing. Where several words apply, the first of [`ShootPhase`] counts.
pub fn phase(shoot: &Shoot) -> ShootPhase {
    let wants_hibernation = shoot.spec.hibernation.enabled;
    let is_hibernated = shoot.status.hibernated;
    match (shoot.status.last_operation.unwrap_or_default().state, operation::next(shoot)) {
        (OperationState::Failed, _) => ShootPhase::Failed,
        (OperationState::Error, _) => ShootPhase::Error,
        (_, OperationType::Delete) => ShootPhase::Deleting,
        (_, OperationType::Migrate) => ShootPhase::Migrating,
        (_, OperationType::Restore) => ShootPhase::Restoring,
        _ if shoot.lacks_a_seed() => ShootPhase::Unscheduled,
        (_, OperationType::Create) => ShootPhase::Creating,
        _ if wants_hibernation && is_hibernated => ShootPhase::Hibernated,
        _ if wants_hibernation => ShootPhase::Hibernating,
        _ if is_hibernated => ShootPhase::Waking,
        (OperationState::Succeeded, _) => ShootPhase::Ready,
        _ => ShootPhase::Reconciling,
    }
}
