//! The decisions of the garden controllers, each in a module named after its controller.
//!
//! [`bindings`], [`confirmation`], [`protection`] and [`secrets`] are shared by several of them. Hibernation and
//! maintenance, which the API also previews, are one level up.

pub mod bastion;
pub mod bindings;
pub mod cloud_profile;
pub mod confirmation;
pub mod controller_registration;
pub mod csr;
pub mod event;
pub mod extension_cluster_role;
pub mod managed_seed_set;
pub mod namespaced_cloud_profile;
pub mod plant;
pub mod project;
pub mod project_activity;
pub mod project_resource_quota;
pub mod project_stale;
pub mod protection;
pub mod reference;
pub mod secrets;
pub mod seed_extensions;
pub mod seed_lifecycle;
pub mod seed_secrets;
pub mod shoot_conditions;
pub mod shoot_migration;
pub mod shoot_quota;
pub mod shoot_retry;
pub mod shoot_state_finalizer;
pub mod shoot_status_label;
pub mod start_up;
