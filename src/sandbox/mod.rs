//! `espalier dev`: a real etcd and Kubernetes API server on loopback, with a simulated fleet in it.
//!
//! [`Sandbox`] ties the parts together. `programs` finds etcd and Kubernetes, `cluster` starts them in a `directory`,
//! and `demo` fills them. `admission` plays Gardener's API server, and `stand_ins` what would run on a seed.

mod admission;
mod cluster;
mod credentials;
mod demo;
mod directory;
mod download;
mod etcd;
mod history_key;
mod install;
mod instance;
mod names;
mod ports;
mod process;
mod programs;
mod running;
mod stand_ins;

pub use self::{
    instance::{Sandbox, shell_quote},
    names::{LOCAL, PROJECT_NAMESPACE},
    running::Running,
};
