//! When a Shoot's spec cannot change at all.

use crate::{
    error::{Refusal, Result},
    resources::gardener::Shoot,
};

/// Refuses any change to the spec of a Shoot that is being deleted or moved.
pub fn check_changeable(shoot: &Shoot) -> Result<()> {
    if shoot.metadata.is_deleting() {
        return Err(Refusal::ShootDeleting.because("its spec cannot change while it is being deleted"));
    }
    if shoot.status.last_operation.is_some() && shoot.is_migrating() {
        let message = "its spec cannot change while it moves to another seed; wait for the restore to succeed";
        return Err(Refusal::ShootMigrating.because(message));
    }
    Ok(())
}
