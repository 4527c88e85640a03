//! One sandbox, from opening its directory to stopping its programs.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use axum::Router;
use reqwest::Url;
use tempfile::NamedTempFile;

use super::{
    admission,
    cluster::{self, Clusters},
    credentials, demo,
    directory::{self, Directory},
    history_key, install,
    names::LOCAL,
    nodes::RealNodes,
    process::Processes,
    programs::Programs,
    running::Running,
    second_seed::SecondSeed,
    stand_ins::{self, Host, RealMachines, seed_programs},
};
use crate::{landscape::Connection, resources::crds, rules::shell::shell_quote, tasks::Tasks};

/// A sandbox's directory, and the programs that run in it.
#[derive(Debug)]
pub struct Sandbox {
    dir: Directory,
    processes: Processes,
    /// Known once the clusters have started, if there is one.
    kubectl: Option<PathBuf>,
    dns: Option<PathBuf>,
    announcement: Option<NamedTempFile>,
    real_nodes: Option<Arc<RealMachines>>,
}

/// Where the sandbox keeps the history of backups, and with which key.
pub struct HistoryStore {
    pub url: String,
    /// The file with the private key.
    pub identity: PathBuf,
    /// The public key.
    pub recipient: String,
}

impl Sandbox {
    /// Locks the directory, and with `reset` empties it. Nothing runs yet.
    pub fn open(dir: &Path, reset: bool) -> Result<Self> {
        let dir = Directory::open(dir, reset)?;
        Ok(Self {
            dir,
            processes: Processes::default(),
            kubectl: None,
            dns: None,
            announcement: None,
            real_nodes: None,
        })
    }

    /// Has the machines of Shoots run real kubelets. It fails on a host that cannot run them, and says what that lacks.
    pub async fn use_real_nodes(&mut self, settings: RealNodes) -> Result<()> {
        let opened = Box::pin(RealMachines::open(settings, self.dir.path(directory::LOGS).join("machines"))).await;
        self.real_nodes = Some(Arc::new(opened.context("cannot run real nodes")?));
        Ok(())
    }

    /// Starts the garden's API server and nothing of Gardener's. With a `cloud`, the stand-ins run too.
    pub async fn start_bare(&mut self, cloud: Option<PathBuf>, tasks: &Tasks) -> Result<()> {
        let programs = Programs::find().await?;
        let [server, _] = cluster::start_etcd(&programs, &mut self.dir, &mut self.processes, tasks)?;
        let garden = server.start(&mut self.processes, tasks).await?;
        admission::unregister(&garden).await?;
        seed_programs::forget_preparation(&garden).await?;
        if let Some(cloud) = cloud {
            stand_ins::start(&self.host(programs, cloud), LOCAL, &garden, tasks);
        }
        Ok(())
    }

    /// Starts both seeds with their stand-ins, and returns once the CRDs are served.
    pub async fn start(&mut self, cloud: Option<PathBuf>, tasks: &Tasks) -> Result<(Clusters, SecondSeed)> {
        let programs = Programs::find().await?;
        self.kubectl.clone_from(&programs.kubectl);
        let [first, second] = cluster::start_etcd(&programs, &mut self.dir, &mut self.processes, tasks)?;
        let host = self.host(programs, cloud.unwrap_or_else(|| self.dir.path(directory::CLOUD)));
        let mut second_seed = SecondSeed::new(second, &host);
        let start_garden = async {
            let garden = first.start(&mut self.processes, tasks).await?;
            install::crds(&garden, crds::ALL).await?;
            install::manifests(&garden, crds::ROLLOUT_POLICY).await?;
            seed_programs::start(&garden, tasks).await.map(|()| garden)
        };
        let (garden, second) = tokio::try_join!(Box::pin(start_garden), Box::pin(second_seed.start(tasks)))?;
        demo::start_agents(&garden, tasks);
        stand_ins::start(&host, LOCAL, &garden, tasks);
        self.dns = Some(host.dns());
        Ok((Clusters { garden, second }, second_seed))
    }

    fn host(&self, programs: Programs, cloud: PathBuf) -> Arc<Host> {
        Arc::new(Host::new(programs, self.dir.path(directory::SHOOTS), cloud, self.real_nodes.clone()))
    }

    /// The folder that stands for DNS, once the sandbox has started.
    pub fn dns(&self) -> Option<PathBuf> {
        self.dns.clone()
    }

    /// Whether Pods can run in its Shoots.
    pub fn has_real_nodes(&self) -> bool {
        self.real_nodes.is_some()
    }

    /// The path of the garden's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.path(directory::KUBECONFIG)
    }

    /// The certificate and the key with which to serve [`Self::admit_at`]'s routes.
    pub fn serving_files(&self) -> (PathBuf, PathBuf) {
        (self.dir.path(credentials::CERTIFICATE), self.dir.path(credentials::KEY))
    }

    /// Has the garden send its Shoots to that port, and returns the routes that must answer there.
    pub async fn admit_at(&self, port: u16, garden: &Arc<Connection>) -> Result<Router> {
        let ca = self.dir.read(credentials::CA)?;
        admission::register(garden, port, ca.as_bytes()).await?;
        Ok(admission::routes(garden))
    }

    /// Loads the part of the demo that must be there before the controllers start.
    pub async fn load_garden(&self, clusters: &Clusters) -> Result<()> {
        if !self.dir.state.demo_loaded {
            eprintln!("Loading the demo fleet");
            Box::pin(demo::load_garden(clusters)).await?;
        }
        Ok(())
    }

    /// Loads the demo's Shoots, which need the controllers. That happens only once, so what the user changed stays.
    pub async fn load_shoots(&mut self, garden: &Arc<Connection>) -> Result<()> {
        if !self.dir.state.demo_loaded {
            Box::pin(demo::load_shoots(garden)).await?;
            self.dir.state.demo_loaded = true;
            self.dir.save_state()?;
        }
        Ok(())
    }

    /// Lets the client commands find the sandbox. They still work with flags if this fails.
    pub fn announce(&mut self, api: SocketAddr) {
        let announced = Running { url: format!("http://{api}"), kubeconfig: self.kubeconfig() }.announce();
        self.announcement = announced.inspect_err(|error| tracing::warn!(%error, "commands will need --server")).ok();
    }

    /// Says where the history of backups is kept. Its key is made on the first call.
    pub fn history_store(&self) -> Result<HistoryStore> {
        if let Some(notice) = history_key::ensure(&self.dir)? {
            eprintln!("{notice}");
        }
        let url = Url::from_file_path(self.dir.path(directory::HISTORY)).ok().context("the directory has no URL")?;
        let recipient = self.dir.read(directory::HISTORY_RECIPIENT)?;
        Ok(HistoryStore { url: url.into(), identity: self.dir.path(directory::HISTORY_KEY), recipient })
    }

    /// The administrator's bearer token, for Kubernetes and for Espalier alike.
    pub fn token(&self) -> Result<String> {
        self.dir.read(directory::TOKEN)
    }

    /// Writes a file for a shell to source, and returns its path.
    pub fn write_env_file(&self, api: SocketAddr) -> Result<PathBuf> {
        let mut lines = vec![
            format!("export KUBECONFIG={}\n", shell_quote(self.kubeconfig())),
            format!("export TOKEN=\"$(cat {})\"\n", shell_quote(self.dir.path(directory::TOKEN))),
            format!("export ESPALIER='http://{api}'\n"),
            format!("export ESPALIER_GRPC='{api}'\n"),
        ];
        if let Some(folder) = self.kubectl.as_deref().and_then(Path::parent) {
            lines.push(format!("export PATH={}:\"$PATH\"\n", shell_quote(folder)));
        }
        self.dir.write(directory::ENV, &lines.concat())
    }

    /// Stops the programs, and returns once each has exited.
    pub async fn stop(self) {
        if let Some(machines) = &self.real_nodes {
            machines.close().await;
        }
        self.processes.stop().await;
    }
}
