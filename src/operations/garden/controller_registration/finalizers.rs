//! Keeps a ControllerRegistration, Seed or Shoot for as long as an installation refers to it.

use super::facts;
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
    let referrers = |read| vec![names(facts::installations(garden, read, key))];
    protection::reconcile::<Seed>(garden, key, FINALIZER, &referrers).await
}

/// Reconciles the finalizer of one Shoot. As under Gardener, every Shoot gets it, though only a self-hosted one has
/// installations.
pub async fn reconcile_shoot(garden: &Garden, key: &Key) -> Result<Outcome> {
    let referrers = |read| vec![names(facts::installations(garden, read, key))];
    protection::reconcile::<Shoot>(garden, key, FINALIZER, &referrers).await
}
