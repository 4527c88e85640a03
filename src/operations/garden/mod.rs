//! The work of the garden controllers, each in a module named after its controller.
//!
//! The work of `shoot-hibernation` and `shoot-maintenance` is in [`super::hibernation`] and [`super::maintenance`],
//! beside the previews that the API serves from the same rules.
//!
//! The caches say whether there is anything to do, so a settled object costs no request. A write rests on a live read
//! of its object, and a deletion also on a live read of everything that could speak against it.
//!
//! [`Garden`] reads, and gives out the client. The private modules hold the ways of writing that controllers share.

pub mod bastion;
pub mod bindings;
pub mod cloud_profile;
mod cluster;
pub mod controller_deployment;
pub mod controller_registration;
pub mod csr;
mod deletion;
mod edits;
pub mod event;
pub mod exposure_class;
pub mod extension_cluster_role;
mod finalizers;
pub mod managed_seed_set;
pub mod namespaced_cloud_profile;
pub mod plant;
pub mod project;
pub mod project_activity;
pub mod project_resource_quota;
pub mod project_stale;
mod protection;
pub mod quota;
pub mod reference;
mod seed_conditions;
pub mod seed_extensions;
pub mod seed_lifecycle;
pub mod seed_secrets;
pub mod self_hosted_lifecycle;
pub mod shoot_conditions;
pub mod shoot_migration;
pub mod shoot_quota;
pub mod shoot_retry;
pub mod shoot_state_finalizer;
pub mod shoot_status_label;
pub mod start_up;

pub use self::cluster::{Garden, Read};
