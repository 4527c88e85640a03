//! Espalier is an API server and a set of controllers for fleets of Kubernetes clusters run by
//! Gardener and Kubermatic (KKP). Most people want the `espalier` program; its README says how to
//! start it.
//!
//! As a library it offers [`kubermatic::ReconcileWrapper`], for writing a controller of KKP
//! Clusters that keeps to KKP's contract, and [`worker`], for making machines on a cloud of your own.

mod api;
mod cli;
mod controllers;
mod error;
pub mod kubermatic;
mod landscape;
mod metrics;
mod operations;
mod pki;
mod rate;
mod resources;
mod rules;
mod sandbox;
mod sealing;
mod tasks;
#[cfg(test)]
mod testing;
pub mod worker;

pub use cli::run;
