//! Plays what a seed would run: extensions, etcd-druid, gardener-resource-manager, a load balancer, a kubelet, and the
//! machine-controller-manager (MCM) with its cloud. They also play the node agent, and without real nodes the kubelets.
//!
//! The stand-ins touch only what belongs to Shoots, in the sandbox's own clusters. `seed` watches a cluster, and puts
//! the stand-in that a change concerns on the `schedule` of that `namespace`. A stand-in then makes one pass: it reads
//! the live objects, writes what it can, and returns. Its own writes wake it for the next pass.

mod cloud;
mod deployments;
mod druid;
mod extensions;
mod files;
mod host;
mod kubelet;
mod launch;
mod listed;
mod load_balancer;
mod mcm;
mod namespace;
mod node_agent;
mod nodes;
mod pods;
mod provider_objects;
mod real_machines;
mod real_nodes;
mod resource_manager;
mod schedule;
mod seed;
pub mod seed_programs;
mod user_data;

pub use self::{host::Host, real_machines::RealMachines, seed::start};
