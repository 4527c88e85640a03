//! The views of Gardener's objects in the garden cluster.

mod agent;
pub mod bastion;
pub mod bindings;
pub mod cloud_profile;
pub mod conditions;
pub mod extension_rights;
pub mod gardenlets;
pub mod installations;
pub mod kubernetes;
mod leases;
pub mod maintenance;
pub mod managed_seed_set;
mod metadata_only;
mod names;
mod operation;
pub mod plant;
pub mod project;
pub mod references;
pub mod referrers;
pub mod seed;
pub mod seed_host;
pub mod self_hosted;
pub mod shoot;
pub mod shoot_status;

pub use self::{
    agent::Agent,
    leases::{ManagerLease, SeedLease},
    metadata_only::{ExposureClass, ManagedSeed, ShootState},
    names::{CORE, FINALIZER, GARDEN_NAMESPACE, ROLE_LABEL, SEED_LEASE_NAMESPACE},
    operation::{LastOperation, Operation, OperationState, OperationType},
    seed::Seed,
    shoot::Shoot,
};
