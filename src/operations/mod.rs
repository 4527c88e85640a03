//! The use cases: read, decide, write. Each exists once, for REST, gRPC and its controller.

pub mod backup;
pub mod board;
pub mod commands;
pub mod describe;
pub mod events;
pub mod fleet;
pub mod forecast;
pub mod garden;
pub mod hibernation;
pub mod kubermatic;
pub mod lists;
pub mod machine_objects;
pub mod maintenance;
pub mod mcm;
pub mod mcm_deployer;
pub mod outcome;
mod ownership;
mod placement;
pub mod shadow;
pub mod worker;
pub mod worker_state;
pub mod worker_state_sync;

use std::{sync::Arc, time::Duration};

pub use self::outcome::Outcome;
use self::{board::Board, fleet::feeds::Feeds, shadow::Ledger};
use crate::{
    landscape::{Landscape, writer::Writer},
    resources::{
        gardener::Shoot,
        kubermatic::{ResourceQuota, Seed},
        rbac::RoleBinding,
        workloads::McmDeployment,
    },
    rules::{images::Vector, ownership::ManagerElection, policy::Policy, worker::predicates::Predicates},
};

/// What every operation works with.
#[derive(Clone, Debug)]
pub struct Context {
    pub landscape: Landscape,
    pub settings: Settings,
    pub board: Arc<Board>,
    pub shadow: Arc<Ledger>,
    pub feeds: Feeds,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The `spec.type` of the Workers that are ours.
    pub worker_type: String,
    pub ignore_operation_annotation: bool,
    pub worker_plugin: worker::plugin::Plugin,
    /// Overrides the version in the KubermaticConfiguration.
    pub kubermatic_version: Option<String>,
    /// The `worker-name` label of the KKP Clusters that are ours.
    pub worker_name: String,
    pub backup_period: Duration,
    pub shadow_grace_period: Duration,
    pub max_backup_bytes: usize,
    pub images: Vector,
    pub policy: Policy,
    pub manager_election: ManagerElection,
}

impl Settings {
    pub fn worker_predicates(&self) -> Predicates {
        Predicates {
            worker_type: self.worker_type.clone(),
            ignore_operation_annotation: self.ignore_operation_annotation,
        }
    }
}

impl Context {
    /// Starts the caches that reads answer from. Controllers start any others they need.
    pub fn new(landscape: Landscape, settings: Settings) -> Self {
        let garden = &landscape.garden;
        let feeds = Feeds::of(garden);
        garden.cache::<RoleBinding>();
        garden.cache::<Seed>();
        garden.cache::<ResourceQuota>();
        for (_, seed) in landscape.distinct_seeds() {
            seed.cache::<McmDeployment>();
            feeds.add_seed(seed, &garden.cache::<Shoot>());
        }
        Self { landscape, settings, board: Arc::default(), shadow: Arc::default(), feeds }
    }

    /// The same, with a writer that sends nothing.
    pub fn for_shadows(&self) -> Self {
        Self { landscape: Landscape { writer: Writer::Shadow, ..self.landscape.clone() }, ..self.clone() }
    }

    pub fn is_shadow(&self) -> bool {
        self.landscape.writer == Writer::Shadow
    }
}
