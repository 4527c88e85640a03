//! The local processes of one control plane, and its folder.

use std::{
    collections::BTreeMap,
    fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{net::TcpStream, sync::OwnedSemaphorePermit, time::Instant};

use super::{
    files::{on_this_machine, remove_folder},
    host::{Host, MAX_CONTROL_PLANES},
    schedule::{Schedule, StandIn},
};
use crate::{
    error::Result,
    rules::shoot::components::API_SERVER,
    sandbox::{
        directory::create_private_dir,
        ports::{Reservation, is_free},
        process::{Process, tail},
    },
};

/// The least time from one start of a program to the next.
const RESTART_AFTER: Duration = Duration::from_secs(2);

/// The content of the files that a program reads, by path.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// How a program is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodState {
    Stopped,
    Starting,
    Ready,
    /// It cannot start, or has exited and not been ready since.
    Failing(String),
}

impl PodState {
    /// Why the program fails, if it does.
    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Failing(cause) => Some(cause),
            _ => None,
        }
    }
}

/// How to tell that a program has become ready.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    /// It accepts connections on this port.
    Listens(u16),
    /// It is the API server on this port, and says so.
    Readyz(u16),
    /// It serves nothing, and counts as ready once the API server is.
    WithApiServer,
}

/// All that one process is started from. Any change restarts it.
#[derive(PartialEq, Eq)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub files: Files,
    pub probe: Probe,
}

struct Pod {
    launch: Launch,
    process: Process,
    started: Instant,
    state: PodState,
}

/// The processes that stand for a control plane's Pods, by the name of their Deployment or Etcd.
pub struct Pods<'a> {
    host: &'a Host,
    dir: PathBuf,
    /// Woken when a process exits.
    schedule: &'a Arc<Schedule>,
    running: BTreeMap<String, Pod>,
    /// By Etcd.
    etcd_ports: BTreeMap<String, Reservation<'a>>,
    /// Held while any process runs.
    permit: Option<OwnedSemaphorePermit>,
}

impl<'a> Pods<'a> {
    /// A control plane that keeps its files in `dir`, and runs nothing yet.
    pub fn new(host: &'a Host, dir: PathBuf, schedule: &'a Arc<Schedule>) -> Self {
        Self { host, dir, schedule, running: BTreeMap::new(), etcd_ports: BTreeMap::new(), permit: None }
    }

    /// The machine that they run on.
    pub fn host(&self) -> &'a Host {
        self.host
    }

    /// The control plane's folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// An Etcd's ports for clients and for peers. They change only if a stranger takes one while etcd does not run.
    pub fn etcd_ports(&mut self, etcd: &str) -> Result<[u16; 2]> {
        let is_running = self.running.get(etcd).is_some_and(|pod| !pod.process.has_exited());
        let reserved = self.etcd_ports.get(etcd).map(|reservation| reservation.ports);
        if let Some(ports) = reserved.filter(|ports| is_running || ports.iter().copied().all(is_free)) {
            return Ok(ports);
        }
        let reservation = self.host.etcd_ports.reserve().map_err(on_this_machine)?;
        let ports = reservation.ports;
        self.etcd_ports.insert(etcd.to_owned(), reservation);
        Ok(ports)
    }

    /// Starts the process, or starts it again if it has exited or `launch` has changed.
    pub async fn run(&mut self, name: &str, launch: Launch) -> Result<PodState> {
        let log = self.dir.join(format!("{name}.log"));
        let mut state = PodState::Starting;
        if let Some(pod) = self.running.get_mut(name).filter(|pod| pod.launch == launch) {
            if !pod.process.has_exited() {
                return Ok(pod.state.clone());
            }
            pod.state = PodState::Failing(format!("{name} has exited: {:.2000}", tail(&log, 1)));
            state = pod.state.clone();
            if pod.started.elapsed() < RESTART_AFTER {
                return Ok(state);
            }
        }
        self.stop(name).await;
        // The same Shoot's API server on another seed would answer the probe in its place.
        if let Probe::Readyz(port) = launch.probe
            && !is_free(port)
        {
            return Ok(PodState::Failing(format!("another program listens on its port {port}")));
        }
        self.permit = self.permit.take().or_else(|| Arc::clone(&self.host.control_planes).try_acquire_owned().ok());
        if self.permit.is_none() {
            return Ok(PodState::Failing(format!(
                "the sandbox runs at most {MAX_CONTROL_PLANES} control planes; hibernate or delete a Shoot"
            )));
        }
        for (path, content) in &launch.files {
            create_private_dir(path.parent().unwrap_or(&self.dir)).map_err(on_this_machine)?;
            fs::write(path, content).map_err(on_this_machine)?;
        }
        let schedule = Arc::clone(self.schedule);
        let on_exit = move || schedule.wake(StandIn::Programs);
        let process = Process::spawn(&launch.program, &launch.args, &log, on_exit).map_err(on_this_machine)?;
        self.running.insert(name.to_owned(), Pod { launch, process, started: Instant::now(), state: state.clone() });
        Ok(state)
    }

    /// Ends the process if it runs, and returns once it has exited.
    pub async fn stop(&mut self, name: &str) -> PodState {
        if let Some(pod) = self.running.remove(name) {
            pod.process.stop().await;
        }
        if self.running.is_empty() {
            self.permit = None;
        }
        PodState::Stopped
    }

    /// Ends every process, and deletes the folder.
    pub async fn remove_all(&mut self) -> Result<()> {
        while let Some(name) = self.running.keys().next().cloned() {
            self.stop(&name).await;
        }
        remove_folder(&self.dir)
    }

    /// The processes that run and are not ready yet, each with its probe.
    pub fn starting(&self) -> Vec<(String, Probe)> {
        let starting = self.running.iter().filter(|(_, pod)| pod.state != PodState::Ready && !pod.process.has_exited());
        starting.map(|(name, pod)| (name.clone(), pod.launch.probe)).collect()
    }

    /// Records that a probe has succeeded. The process counts as ready until it exits.
    pub fn set_ready(&mut self, name: &str) {
        if let Some(pod) = self.running.get_mut(name) {
            pod.state = PodState::Ready;
        }
    }

    /// The process of this name, if it is ready.
    pub fn ready(&self, name: &str) -> Option<&Process> {
        let pod = self.running.get(name).filter(|pod| pod.state == PodState::Ready && !pod.process.has_exited());
        pod.map(|pod| &pod.process)
    }

    /// Whether the Shoot's API server can be used.
    pub fn is_api_server_ready(&self) -> bool {
        self.ready(API_SERVER).is_some()
    }
}

/// Whether something accepts connections on this port of loopback.
pub async fn is_listening(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok()
}
