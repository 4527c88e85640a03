//! `espalier dev --real-nodes`: machines that are made of Linux namespaces, so that a real kubelet can run on each.
//!
//! All share one user namespace, whose root is one of this user's subordinate IDs. So they can change neither the
//! host's kernel nor this user's files, even in a sandbox that root runs. Each Shoot has a `network` of its own, and
//! each `machine` has its disk in memory. All of it ends with the processes that hold it.
//!
//! This module knows nothing of Gardener. The stand-ins decide which machines run, and what runs on them.

mod datacenter;
mod machine;
mod namespaces;
mod network;
mod programs;
mod tunnel;

pub use self::{
    datacenter::{Datacenter, RealNodes, Site},
    machine::{HOST_DIRECTORIES, IMAGE, Machine},
    namespaces::{IN_MACHINE, environment},
    network::HOST_ADDRESS,
    tunnel::serve_tunnel,
};
