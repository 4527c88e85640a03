//! What wakes an operation, and when to try again. Controllers decide nothing themselves.

mod cluster_status;
mod mcm;
mod queue;
mod runner;
mod shoot_state;
mod triggers;
mod worker_state;

use std::{fmt, sync::Arc};

use crate::{
    error::Result,
    landscape::Connection,
    metrics::Metrics,
    operations::Context,
    resources::{Key, gardener::Shoot},
    tasks::Tasks,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Name {
    /// Keeps each Shoot's machine-controller-manager at the right replica count
    Mcm,
    /// Copies machines into Worker.status.state, for gardenlets before v1.82
    WorkerState,
    /// Backs up each Shoot into its ShootState periodically
    ShootState,
    /// Derives the health, conditions and phase of KKP Clusters
    ClusterStatus,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        clap::ValueEnum::to_possible_value(self).map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

/// Starts one instance per seed, so that a seed that is down holds up no other.
pub fn start(name: Name, concurrency: usize, context: &Arc<Context>, metrics: &Arc<Metrics>, tasks: &Tasks) {
    let seeds = match name {
        // Shoots name their seed. KKP Clusters do not, so two names for one cluster count once.
        Name::ClusterStatus => context.landscape.distinct_seeds(),
        _ => context.landscape.seeds.iter().map(|(name, seed)| (name.as_str(), seed)).collect(),
    };
    for (seed_name, seed) in seeds {
        let scope = Scope { context: Arc::clone(context), seed_name: seed_name.to_owned(), seed: Arc::clone(seed) };
        let launch = runner::Launch { scope, concurrency, metrics: Arc::clone(metrics), tasks };
        match name {
            Name::Mcm => launch.start::<mcm::Mcm>(),
            Name::WorkerState => launch.start::<worker_state::WorkerState>(),
            Name::ShootState => launch.start::<shoot_state::ShootStateBackup>(),
            Name::ClusterStatus => launch.start::<cluster_status::ClusterStatus>(),
        }
    }
}

/// The seed that one instance of a controller works on.
#[derive(Debug)]
struct Scope {
    context: Arc<Context>,
    seed_name: String,
    seed: Arc<Connection>,
}

impl Scope {
    fn garden(&self) -> &Arc<Connection> {
        &self.context.landscape.garden
    }

    fn shoots(&self) -> Result<Vec<Key>> {
        Ok(self.garden().cache::<Shoot>().last_known()?.keys(|shoot| shoot.seed_name() == Some(&self.seed_name)))
    }
}
