//! The parts of a control plane. Each has one module, which gives its desired objects and judges its health.
//!
//! The flows and the health checks name no part. They go through [`COMPONENTS`], so a new part needs its module and a
//! line in that list.

mod api_server;
mod api_server_files;
mod autoscaler;
mod cluster_access;
mod controller_manager;
mod deployment;
mod etcd;
mod etcd_object;
pub mod konnectivity;
mod lifecycle;
mod list;
mod mcm;
mod names;
pub mod namespace;
mod program;
mod resource_manager;
mod scheduler;
mod shared_secrets;
mod shoot_webhooks;
mod spread;

#[cfg(test)]
pub use self::list::every_flag;
pub use self::{
    api_server::{ApiServerService, KUBELET_CLIENT_USER, endpoint},
    api_server_files::{CIPHER, SECRETS, encrypted_resources},
    autoscaler::{Autoscaler, SETTINGS as AUTOSCALER_SETTINGS},
    cluster_access::ClusterAccess,
    deployment::{replicas, wait_for_old_pods},
    etcd::MAIN_ETCD,
    lifecycle::{ControlPlaneComponent, Tier},
    list::{COMPONENTS, in_tiers, wanted_by},
    names::{
        API_SERVER, CLUSTER_IDENTITY, CONTROLLER_MANAGER, ETCD_MAIN, ETCD_SIDECAR_PORT, ETCDS, EXTERNAL_ACCESS,
        INTERNAL_ACCESS, SCHEDULER,
    },
    resource_manager::has_resource_manager,
    shared_secrets::SharedSecrets,
};
