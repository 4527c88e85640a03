//! Keeps a Seed's condition `ExtensionsReady`.

use super::{Garden, Read, seed_conditions};
use crate::{
    error::Result,
    operations::Outcome,
    resources::{Key, gardener::installations::ControllerInstallation},
    rules::garden::seed_extensions,
};

/// Sums up the installations of one Seed.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let installations = garden.referring::<ControllerInstallation>(Read::Cached, key).await?;
    let policy = &garden.policy().seed_extensions_check;
    seed_conditions::reconcile(garden, key, policy, &|seed| seed_extensions::check(seed, &installations)).await
}
