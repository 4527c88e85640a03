//! The use cases: read, decide, write. Each exists once, for REST, gRPC and its controller.

pub mod backup;
pub mod board;
pub mod commands;
pub mod events;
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
pub mod worker;
pub mod worker_state;
pub mod worker_state_sync;

use std::time::Duration;

use self::board::Board;
pub use self::outcome::Outcome;
use crate::{
    landscape::Landscape,
    resources::{
        extensions::Worker,
        gardener::Shoot,
        kubermatic::{Cluster, Configuration, ResourceQuota, Seed},
        machines::{Machine, MachineDeployment, MachineSet},
        workloads::McmDeployment,
    },
    rules::{images::Vector, ownership::ManagerElection, policy::Policy, worker::predicates::Predicates},
};

/// What every operation works with.
#[derive(Debug)]
pub struct Context {
    pub landscape: Landscape,
    pub settings: Settings,
    pub board: Board,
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
        garden.cache::<Shoot>();
        garden.cache::<Seed>();
        garden.cache::<Configuration>();
        garden.cache::<ResourceQuota>();
        for seed in landscape.seeds.values() {
            seed.cache::<McmDeployment>();
            seed.cache::<Worker>();
            seed.cache::<MachineDeployment>();
            seed.cache::<MachineSet>();
            seed.cache::<Machine>();
            seed.cache::<Cluster>();
        }
        Self { landscape, settings, board: Board::default() }
    }
}
