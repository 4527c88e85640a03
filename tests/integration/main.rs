//! Runs the `espalier` program against a real etcd and kube-apiserver.
//!
//! "Scenario" in a comment marks a fault that operators of Gardener or KKP have reported.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

mod acceptance;
mod access;
mod backup;
mod cluster_status;
mod contract;
mod fleet;
mod garden;
mod kubermatic;
mod kubermatic_seeds;
mod landscape;
mod links;
mod mcm;
mod mcm_controller;
mod mcm_deployer;
mod peers;
mod previews;
mod production;
mod programs;
mod protocols;
mod seed;
mod shoot;
mod source;
mod support;
mod worker;
mod worker_state;
mod worker_state_controller;
