//! This machine, as the stand-ins of all seeds share it.

use std::{path::PathBuf, sync::Arc};

use tokio::sync::Semaphore;

use super::{cloud::Cloud, load_balancer::LoadBalancer, real_machines::RealMachines};
use crate::sandbox::{ports::PortPool, programs::Programs};

/// How many control planes may run at once. Each takes about 500 MB.
pub const MAX_CONTROL_PLANES: usize = 8;

/// What the seeds of one sandbox share.
#[derive(Debug)]
pub struct Host {
    pub(super) programs: Programs,
    /// Has a folder for each seed, and in that one for each control plane.
    pub(super) dir: PathBuf,
    pub(super) cloud: Cloud,
    pub(super) control_planes: Arc<Semaphore>,
    pub(super) load_balancer: LoadBalancer,
    pub(super) etcd_ports: PortPool,
    /// Without them, Nodes are made up.
    pub(super) real_machines: Option<Arc<RealMachines>>,
}

impl Host {
    /// A host that keeps the control planes below `dir`, and the simulated cloud in `cloud`.
    pub fn new(programs: Programs, dir: PathBuf, cloud: PathBuf, real_machines: Option<Arc<RealMachines>>) -> Self {
        Self {
            programs,
            dir,
            cloud: Cloud::new(cloud),
            control_planes: Arc::new(Semaphore::new(MAX_CONTROL_PLANES)),
            load_balancer: LoadBalancer::default(),
            etcd_ports: PortPool::default(),
            real_machines,
        }
    }

    /// The folder in which each DNS name is a file that holds its address.
    pub fn dns(&self) -> PathBuf {
        self.cloud.dns()
    }
}
