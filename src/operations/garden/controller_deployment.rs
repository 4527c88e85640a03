//! Protects a ControllerDeployment while a ControllerRegistration names it.

use super::{
    Garden,
    protection::{self, names},
};
use crate::{
    error::Result,
    operations::Outcome,
    resources::{
        Key,
        gardener::installations::{ControllerDeployment, ControllerRegistration},
    },
};

const FINALIZER: &str = "core.gardener.cloud/controllerdeployment";

/// Reconciles the finalizer of one ControllerDeployment.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let names_it = |registration: &ControllerRegistration| registration.deployments().contains(key);
    let referrers = |read| vec![names(garden.list(read, None, names_it))];
    protection::reconcile::<ControllerDeployment>(garden, key, FINALIZER, &referrers).await
}
