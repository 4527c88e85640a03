//! `espalier dev`: a real etcd and Kubernetes API server on loopback, with a simulated fleet in it.

mod cluster;
mod credentials;
mod demo;
mod directory;
mod download;
mod install;
mod process;
mod programs;
mod running;
mod stand_ins;

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use tempfile::NamedTempFile;

pub use self::{demo::PROJECT_NAMESPACE, install::crds as install_crds, running::Running};
use self::{directory::Directory, process::Processes, programs::Programs};
use crate::{landscape::Connection, tasks::Tasks};

/// The name of the sandbox's seed, provider, CloudProfile and project.
pub const LOCAL: &str = "local";

#[derive(Debug)]
pub struct Sandbox {
    pub dir: Directory,
    processes: Processes,
    kubectl: Option<PathBuf>,
    announcement: Option<NamedTempFile>,
}

impl Sandbox {
    pub fn open(dir: &Path, reset: bool) -> Result<Self> {
        Ok(Self {
            dir: Directory::open(dir, reset)?,
            processes: Processes::default(),
            kubectl: None,
            announcement: None,
        })
    }

    /// Returns once the API server is ready.
    pub async fn start_cluster(&mut self, tasks: &Tasks) -> Result<Arc<Connection>> {
        let programs = Programs::find().await?;
        self.kubectl.clone_from(&programs.kubectl);
        cluster::start(&programs, &mut self.dir, &mut self.processes, tasks).await
    }

    pub fn start_stand_ins(&self, seed: &Arc<Connection>, cloud: Option<PathBuf>, tasks: &Tasks) {
        stand_ins::start(seed, cloud.unwrap_or_else(|| self.dir.path(directory::CLOUD)), tasks);
    }

    /// The part of the demo that must be there before the controllers start.
    pub async fn load_garden(&self, garden: &Connection) -> Result<()> {
        if !self.dir.state.demo_loaded {
            eprintln!("Loading the demo fleet");
            Box::pin(demo::load_garden(garden)).await?;
        }
        Ok(())
    }

    /// The part that needs them. The demo is loaded only once, so that what the user changed stays.
    pub async fn load_demo(&mut self, garden: &Connection) -> Result<()> {
        if !self.dir.state.demo_loaded {
            demo::load_shoots(garden).await?;
            self.dir.state.demo_loaded = true;
            self.dir.save_state()?;
        }
        Ok(())
    }

    /// Lets the client commands find it. They still work with flags if this fails.
    pub fn announce(&mut self, api: SocketAddr) {
        let announced = Running { url: format!("http://{api}"), kubeconfig: self.dir.kubeconfig() }.announce();
        self.announcement = announced.inspect_err(|error| tracing::warn!(%error, "commands will need --server")).ok();
    }

    pub fn token(&self) -> Result<String> {
        Ok(std::fs::read_to_string(self.dir.path(directory::TOKEN))?)
    }

    /// Writes a file for a shell to source, and returns its path.
    pub fn write_env_file(&self, api: SocketAddr) -> Result<PathBuf> {
        let (kubeconfig, token) = (shell_quote(&self.dir.kubeconfig()), shell_quote(&self.dir.path(directory::TOKEN)));
        let path = self
            .kubectl
            .as_deref()
            .and_then(Path::parent)
            .map(|bin| format!("export PATH={}:\"$PATH\"\n", shell_quote(bin)));
        let text = format!(
            "export KUBECONFIG={kubeconfig}\nexport TOKEN=\"$(cat {token})\"\nexport ESPALIER='http://{api}'\n\
             export ESPALIER_GRPC='{api}'\n{}",
            path.unwrap_or_default()
        );
        self.dir.write(directory::ENV, &text)
    }

    /// Returns once every child has exited.
    pub async fn stop(self) {
        self.processes.stop().await;
    }
}

pub fn shell_quote(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
