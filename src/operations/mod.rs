//! The use cases: read, decide, write. Each exists once, for REST, gRPC and its controller.

pub mod backup;
pub mod board;
pub mod commands;
pub mod describe;
pub mod election;
pub mod events;
pub mod fleet;
pub mod forecast;
pub mod garden;
pub mod hibernation;
pub mod kubeconfig;
pub mod kubermatic;
pub mod lists;
pub mod machine_objects;
pub mod maintenance;
pub mod mcm;
pub mod mcm_deployer;
pub mod objects;
pub mod outcome;
mod ownership;
mod placement;
pub mod shadow;
pub mod shoot;
pub mod worker;
pub mod worker_state;
pub mod worker_state_sync;

use std::{sync::Arc, time::Duration};

pub use self::outcome::Outcome;
use self::{
    backup::{history::History, readiness::Outlines},
    board::Board,
    election::Election,
    fleet::{feeds::Feeds, index::Index},
    objects::Objects,
    shadow::Ledger,
};
use crate::{
    error::{Refusal, Result},
    landscape::{
        Connection, Landscape,
        term::{Standing, Term},
        writer::Writer,
    },
    resources::{
        gardener::Shoot,
        kubermatic::{ResourceQuota, Seed},
        rbac::RoleBinding,
        workloads::McmDeployment,
    },
    rules::{
        images::Vector, limits::Limits, ownership::ManagerElection, policy::Policy, worker::predicates::Predicates,
    },
};

/// What every operation works with.
#[derive(Clone, Debug)]
pub struct Context {
    pub landscape: Landscape,
    pub settings: Settings,
    pub board: Arc<Board>,
    pub shadow: Arc<Ledger>,
    pub feeds: Feeds,
    pub shoot_index: Arc<Index>,
    pub backup_outlines: Arc<Outlines>,
    /// `None` where this process acts alone, or not at all.
    pub election: Option<Arc<Election>>,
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
    pub history: Option<Arc<History>>,
    pub limits: Limits,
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
    pub fn new(landscape: Landscape, settings: Settings, election: Option<Election>) -> Self {
        let garden = &landscape.garden;
        // The index comes first, so that it has a change before any watch hears of it.
        let shoot_index = Index::of(&garden.cache());
        let feeds = Feeds::of(garden);
        garden.cache::<RoleBinding>();
        garden.cache::<Seed>();
        garden.cache::<ResourceQuota>();
        Self {
            landscape,
            settings,
            board: Arc::default(),
            shadow: Arc::default(),
            feeds,
            shoot_index,
            backup_outlines: Arc::default(),
            election: election.map(Arc::new),
        }
    }

    /// Starts the seed's caches. Returns false if its cluster is known under another name.
    pub fn add_seed(&self, name: &str, seed: &Arc<Connection>) -> bool {
        let is_new = !self.landscape.seeds().values().any(|known| Arc::ptr_eq(known, seed));
        if is_new {
            seed.cache::<McmDeployment>();
            self.feeds.add_seed(seed, &self.landscape.garden.cache::<Shoot>());
        }
        self.landscape.add_seed(name, seed);
        is_new
    }

    /// For `garden` or `seed-<name>`.
    pub fn term(&self, job: &str) -> Arc<Term> {
        self.election
            .as_ref()
            .map_or_else(|| Term::new(Standing::Leading { until: None }), |election| election.term(job))
    }

    /// The same, with a writer that sends nothing.
    pub fn for_shadows(&self) -> Self {
        Self { landscape: self.landscape.with_writer(Writer::Shadow), election: None, ..self.clone() }
    }

    pub fn objects<'a>(&self, cluster: &'a Connection, namespace: &'a str) -> Objects<'a> {
        Objects { writer: self.landscape.writer, cluster, namespace }
    }

    pub fn history(&self) -> Result<&History> {
        let off = || Refusal::NoHistory.because("this server keeps no history of backups; start it with --backup-url");
        self.settings.history.as_deref().ok_or_else(off)
    }

    pub fn is_shadow(&self) -> bool {
        self.landscape.writer == Writer::Shadow
    }
}
