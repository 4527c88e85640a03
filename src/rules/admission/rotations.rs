//! When a rotation of a Shoot's credentials cannot begin.

use std::collections::BTreeSet;

use crate::resources::gardener::{Operation, OperationState, OperationType, Shoot, kubernetes::Setting};

/// Whether the API server takes a request for this automatic rotation now. Maintenance writes the request together with
/// the new versions, so a refusal would cost the Shoot its update too.
pub fn can_begin(shoot: &Shoot, rotation: Operation) -> bool {
    if rotation != Operation::RotateEtcdEncryptionKey {
        return true;
    }
    let is_running = !shoot.spec.hibernation.enabled && !shoot.status.hibernated;
    is_running && is_built(shoot) && !is_changing_encryption(shoot)
}

/// Whether the Shoot has a whole control plane, and its next operation is a reconcile.
pub fn is_built(shoot: &Shoot) -> bool {
    shoot.status.last_operation.is_some_and(|last| match last.r#type {
        OperationType::Reconcile => true,
        OperationType::Create | OperationType::Restore => last.state == OperationState::Succeeded,
        _ => false,
    })
}

/// Whether the spec asks for other resources to be encrypted than the status reports.
pub fn is_changing_encryption(shoot: &Shoot) -> bool {
    let wanted = shoot.spec.kubernetes.settings.iter().filter_map(|setting| match setting {
        Setting::EncryptedResource(resource) => Some(resource),
        _ => None,
    });
    wanted.collect::<BTreeSet<_>>() != shoot.status.encrypted_resources.iter().collect()
}
