//! `espalier dev`: a real etcd and Kubernetes API server on loopback, with a simulated fleet in it.

mod admission;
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

use anyhow::{Context, Result};
use axum::Router;
use reqwest::Url;
use tempfile::NamedTempFile;

pub use self::{demo::PROJECT_NAMESPACE, running::Running};
use self::{directory::Directory, process::Processes, programs::Programs, stand_ins::Host};
use crate::{landscape::Connection, resources::crds, sealing, tasks::Tasks};

/// The name of the sandbox's first seed, provider, CloudProfile and project.
pub const LOCAL: &str = "local";
pub const SEEDS: [&str; 2] = [LOCAL, "local-2"];

#[derive(Debug)]
pub struct Sandbox {
    pub dir: Directory,
    processes: Processes,
    programs: Option<Programs>,
    announcement: Option<NamedTempFile>,
}

/// The sandbox's two API servers. The garden is the first seed too.
#[derive(Debug)]
pub struct Clusters {
    pub garden: Arc<Connection>,
    pub second: Arc<Connection>,
}

impl Clusters {
    pub fn seeds(&self) -> impl Iterator<Item = (&'static str, &Arc<Connection>)> {
        SEEDS.into_iter().zip([&self.garden, &self.second])
    }
}

impl Sandbox {
    pub fn open(dir: &Path, reset: bool) -> Result<Self> {
        Ok(Self {
            dir: Directory::open(dir, reset)?,
            processes: Processes::default(),
            programs: None,
            announcement: None,
        })
    }

    /// Starts the garden's API server and nothing of Gardener's. With a `cloud`, the stand-ins run too.
    pub async fn start_bare(&mut self, cloud: Option<PathBuf>, tasks: &Tasks) -> Result<()> {
        let (programs, clusters) = self.start_clusters(&[LOCAL], tasks).await?;
        for cluster in &clusters {
            admission::unregister(cluster).await?;
        }
        if let Some(cloud) = cloud {
            stand_ins::start(
                Host::new(programs, self.dir.path(directory::SHOOTS), cloud),
                [LOCAL].into_iter().zip(&clusters),
                tasks,
            );
        }
        Ok(())
    }

    /// Returns once both API servers serve their CRDs, and the stand-ins run.
    pub async fn start(&mut self, cloud: Option<PathBuf>, tasks: &Tasks) -> Result<Clusters> {
        let (programs, clusters) = self.start_clusters(&SEEDS, tasks).await?;
        let [garden, second] = <[_; 2]>::try_from(clusters).ok().context("a seed has no API server")?;
        tokio::try_join!(install::crds(&garden, crds::all()), install::crds(&second, crds::of_a_seed()))?;
        let (clusters, cloud) = (Clusters { garden, second }, cloud.unwrap_or_else(|| self.dir.path(directory::CLOUD)));
        stand_ins::start(Host::new(programs, self.dir.path(directory::SHOOTS), cloud), clusters.seeds(), tasks);
        Ok(clusters)
    }

    async fn start_clusters(&mut self, seeds: &[&str], tasks: &Tasks) -> Result<(Programs, Vec<Arc<Connection>>)> {
        let programs = Programs::find().await?;
        self.programs = Some(programs.clone());
        let clusters = cluster::start(&programs, seeds, &mut self.dir, &mut self.processes, tasks).await?;
        Ok((programs, clusters))
    }

    /// The certificate and the key with which to serve [`Self::admit_at`]'s routes.
    pub fn serving_files(&self) -> (PathBuf, PathBuf) {
        (self.dir.path(credentials::CERTIFICATE), self.dir.path(credentials::KEY))
    }

    /// Has the garden send its Shoots to that port, and returns the routes that must answer there.
    pub async fn admit_at(&self, port: u16, garden: &Arc<Connection>) -> Result<Router> {
        admission::register(garden, port, &std::fs::read(self.dir.path(credentials::CA))?).await?;
        Ok(admission::routes(garden))
    }

    /// The part of the demo that must be there before the controllers start.
    pub async fn load_garden(&self, clusters: &Clusters) -> Result<()> {
        if !self.dir.state.demo_loaded {
            eprintln!("Loading the demo fleet");
            Box::pin(demo::load_garden(clusters)).await?;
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

    /// The URL of the backups' history, its identity file and its recipient. The key is made once.
    pub fn history(&self) -> Result<(String, PathBuf, String)> {
        let (identity, recipient) =
            (self.dir.path(directory::HISTORY_KEY), self.dir.path(directory::HISTORY_RECIPIENT));
        if !identity.exists() {
            let (private, public) = sealing::generate_identity();
            self.dir.write(directory::HISTORY_RECIPIENT, &public)?;
            self.dir.write(directory::HISTORY_KEY, &private)?;
        }
        let url = Url::from_file_path(self.dir.path(directory::HISTORY)).ok().context("the directory has no URL")?;
        let missing = || format!("cannot read {}; start afresh with --reset", recipient.display());
        Ok((url.into(), identity, std::fs::read_to_string(&recipient).with_context(missing)?))
    }

    pub fn token(&self) -> Result<String> {
        Ok(std::fs::read_to_string(self.dir.path(directory::TOKEN))?)
    }

    /// Writes a file for a shell to source, and returns its path.
    pub fn write_env_file(&self, api: SocketAddr) -> Result<PathBuf> {
        let (kubeconfig, token) = (shell_quote(&self.dir.kubeconfig()), shell_quote(&self.dir.path(directory::TOKEN)));
        let path = self
            .programs
            .as_ref()
            .and_then(|programs| programs.kubectl.as_deref()?.parent())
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
