//! What a Plant's kubeconfig may hold, and what a probe of its cluster means.

mod kubeconfig;
mod report;

pub use self::{
    kubeconfig::vet_kubeconfig,
    report::{HealthFailure, NodeSummary, Probe, Report},
};
