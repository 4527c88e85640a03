//! The objects from which the extensions of a Seed or a self-hosted Shoot follow.

use std::sync::Arc;

use crate::resources::{
    gardener::{
        Seed, Shoot,
        installations::{ControllerInstallation, ControllerRegistration},
        seed::{BackupBucket, BackupEntry},
        self_hosted::GardenShoot,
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

/// Everything that bears on the installations of one self-hosted Shoot.
#[derive(Debug)]
pub struct ShootFacts {
    pub shoot: Arc<GardenShoot>,
    /// All that the garden has.
    pub registrations: Vec<Arc<ControllerRegistration>>,
    /// Those that the Shoot looks after.
    pub buckets: Vec<Arc<BackupBucket>>,
    pub entries: Vec<Arc<BackupEntry>>,
    pub installations: Vec<Arc<ControllerInstallation>>,
    /// Those of the Seed that runs on the same cluster, if there is one.
    pub seed: Option<SeedFacts>,
}

/// Whether an installation is this Seed's. One with a `shootRef` belongs to a self-hosted Shoot instead.
pub fn is_on(installation: &ControllerInstallation, seed: &str) -> bool {
    installation.spec.seed_ref.name == seed && installation.spec.shoot_ref.is_none()
}
