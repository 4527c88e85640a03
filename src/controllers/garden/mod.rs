//! The controllers that do the job of gardener-controller-manager, each in a file of its name.

pub mod bastion;
pub mod bindings;
pub mod cloud_profile;
pub mod controller_deployment;
pub mod controller_registration;
pub mod credentials_binding;
pub mod csr;
pub mod event;
pub mod exposure_class;
pub mod extension_cluster_role;
pub mod managed_seed_set;
pub mod plant;
pub mod project;
pub mod project_activity;
pub mod project_stale;
pub mod quota;
pub mod reference;
pub mod secret_binding;
pub mod seed_extensions;
pub mod seed_lifecycle;
pub mod seed_secrets;
pub mod shoot_hibernation;
pub mod shoot_maintenance;
pub mod shoot_quota;
pub mod shoot_retry;
pub mod shoot_status_label;
mod wiring;
