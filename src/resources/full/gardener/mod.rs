//! The kinds of Gardener's own API, which live in the garden.
//!
//! A block of settings is an `Option` only where its presence means something, or inside a list item. Otherwise an
//! absent block reads as its default, and stays absent until an edit sets one of its fields.

pub mod backups;
mod bastion;
mod bindings;
pub mod cloud_profile;
mod installations;
mod internal_secret;
pub mod kubeconfig;
pub mod kubernetes;
pub mod maintenance;
mod plant;
pub mod pool;
pub mod profile_layers;
mod project;
pub mod seed;
pub mod shoot;
pub mod shoot_status;

pub use self::{
    backups::{BackupBucket, BackupEntry},
    bastion::Bastion,
    bindings::*,
    cloud_profile::{CloudProfile, NamespacedCloudProfile},
    installations::*,
    internal_secret::InternalSecret,
    plant::*,
    project::*,
    seed::Seed,
    shoot::Shoot,
};
