//! `espalier dev`: a real etcd and Kubernetes API server on loopback, with a simulated fleet in it.
//!
//! [`Sandbox`] ties the parts together. `programs` finds etcd and Kubernetes, `cluster` starts them in a `directory`,
//! and `demo` fills them. `admission` plays Gardener's API server, and `stand_ins` what would run on a seed.
//! With `--real-nodes`, `nodes` makes each machine a set of namespaces in which a real kubelet runs.

mod admission;
mod cache;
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
mod nodes;
mod ports;
mod process;
mod programs;
mod running;
mod second_seed;
mod stand_ins;

pub use self::{
    instance::Sandbox,
    names::{LOCAL, PROJECT_NAMESPACE, SECOND_SEED},
    nodes::{RealNodes, serve_tunnel},
    running::Running,
    second_seed::SecondSeed,
};
