//! Keeps a ControllerRegistration, Seed or Shoot for as long as an installation refers to it.

use crate::{
    error::Result,
    operations::{
        Outcome,
        garden::{
            Garden,
            protection::{self, names},
        },
    },
    resources::{
        Key,
        gardener::{
            Seed, Shoot,
            installations::{ControllerInstallation, ControllerRegistration, FINALIZER},
        },
    },
};

/// Reconciles the finalizer of one ControllerRegistration.
pub async fn reconcile_registration(garden: &Garden, key: &Key) -> Result<Outcome> {
    let refers_to_it = |installation: &ControllerInstallation| installation.spec.registration_ref.name == key.name;
    let referrers = |read| vec![names(garden.list(read, None, refers_to_it))];
    protection::reconcile::<ControllerRegistration>(garden, key, FINALIZER, &referrers).await
}

/// Reconciles the finalizer of one Seed.
pub async fn reconcile_seed(garden: &Garden, key: &Key) -> Result<Outcome> {
    let refers_to_it = |installation: &ControllerInstallation| installation.spec.seed_ref.name == key.name;
    let referrers = |read| vec![names(garden.list(read, None, refers_to_it))];
    protection::reconcile::<Seed>(garden, key, FINALIZER, &referrers).await
}

/// Releases a Shoot that is being deleted.
///
/// Gardener's manager puts the finalizer on every Shoot, though only a self-hosted one has installations. We add none,
/// and release those that it has left.
pub async fn reconcile_shoot(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    if !shoot.metadata.is_deleting() {
        return Ok(Outcome::quiet("the Shoot is not being deleted"));
    }
    let refers_to_it = |installation: &ControllerInstallation| installation.shoot().as_ref() == Some(key);
    let referrers = |read| vec![names(garden.list(read, None, refers_to_it))];
    protection::release(garden, &*shoot, FINALIZER, &referrers).await
}
