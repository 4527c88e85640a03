//! The seed `local-2`, which can be killed with all its processes, and started again.

use std::sync::Arc;

use anyhow::Result;

use super::{
    cluster::ApiServer,
    install,
    names::SECOND_SEED,
    process::Processes,
    stand_ins::{self, Host, seed_programs},
};
use crate::{landscape::Connection, resources::crds, tasks::Tasks};

/// The second seed: its API server, its stand-ins, and the control planes that those run.
#[derive(Debug)]
pub struct SecondSeed {
    server: ApiServer,
    host: Arc<Host>,
    /// `None` while it is down.
    running: Option<(Processes, Tasks)>,
}

impl SecondSeed {
    /// A seed that is down.
    pub(super) fn new(server: ApiServer, host: &Arc<Host>) -> Self {
        Self { server, host: Arc::clone(host), running: None }
    }

    /// Whether it has been started, and not been killed since.
    pub fn is_up(&self) -> bool {
        self.running.is_some()
    }

    /// Starts it with what it had stored, and returns once its CRDs are served.
    pub async fn start(&mut self, tasks: &Tasks) -> Result<Arc<Connection>> {
        self.kill().await;
        let (processes, tasks) = self.running.insert((Processes::default(), tasks.part()));
        let cluster = self.server.start(processes, tasks).await?;
        install::crds(&cluster, crds::OF_A_SEED).await?;
        seed_programs::start(&cluster, tasks).await?;
        stand_ins::start(&self.host, SECOND_SEED, &cluster, tasks);
        Ok(cluster)
    }

    /// Kills its processes, as a loss of power would. Its files stay.
    pub async fn kill(&mut self) {
        if let Some((processes, tasks)) = self.running.take() {
            tasks.shut_down();
            processes.stop().await;
        }
    }

    /// A connection for Espalier, whose watches end with `tasks`.
    pub async fn connect(&self, tasks: &Tasks) -> Result<Arc<Connection>> {
        self.server.connect(tasks).await
    }
}
