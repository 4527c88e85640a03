//! What a health check gives the components of a control plane, and what they give back.

use k8s_openapi::api::apps::v1::Deployment;

use super::names::CareReason;
use crate::resources::full::etcd::Etcd;

/// The objects that run a control plane.
#[derive(Debug, Default)]
pub struct Workloads {
    pub deployments: Vec<Deployment>,
    pub etcds: Vec<Etcd>,
    /// Whether it was last reconciled on a prepared seed. Only then has it a resource manager and real nodes.
    pub is_prepared: bool,
}

/// Why a check has failed.
#[derive(Debug)]
pub struct Problem {
    pub reason: CareReason,
    pub message: String,
}

impl Problem {
    /// A problem whose message is a whole sentence for the Shoot's user.
    pub fn new(reason: CareReason, message: String) -> Self {
        Self { reason, message }
    }
}
