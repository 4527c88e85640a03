//! The objects from which a Seed's extensions follow.

use std::sync::Arc;

use crate::resources::{
    gardener::{
        Seed, Shoot,
        installations::{ControllerInstallation, ControllerRegistration},
        seed::{BackupBucket, BackupEntry},
    },
    kubernetes::Secret,
};

/// Everything that bears on the installations of one Seed.
#[derive(Debug)]
pub struct SeedFacts {
    pub seed: Arc<Seed>,
    /// All that the garden has.
    pub registrations: Vec<Arc<ControllerRegistration>>,
    /// All that the garden has, since an entry's bucket can be on another seed.
    pub buckets: Vec<Arc<BackupBucket>>,
    pub installations: Vec<Arc<ControllerInstallation>>,
    pub shoots: Vec<Arc<Shoot>>,
    pub entries: Vec<Arc<BackupEntry>>,
    pub domain_secrets: Vec<Arc<Secret>>,
}

/// Whether an installation is this Seed's. One with a `shootRef` belongs to a self-hosted Shoot instead.
pub fn is_on(installation: &ControllerInstallation, seed: &str) -> bool {
    installation.spec.seed_ref.name == seed && installation.spec.shoot_ref.is_none()
}
