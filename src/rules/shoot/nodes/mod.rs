//! What is on a Shoot's machines, and how it gets there.
//!
//! Each pool has two OperatingSystemConfigs. A new machine boots from the first, which holds just enough to start
//! gardener-node-agent. The agent then reads the second from a Secret in the Shoot, installs the kubelet, and applies
//! each later change to the running machine.

pub mod agent;
pub mod agent_secret;
mod content;
mod host;
pub mod kubelet;
pub mod kubelet_settings;
mod requests;
pub mod ssh;

pub use self::requests::requests;
