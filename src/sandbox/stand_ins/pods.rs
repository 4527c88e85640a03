//! The local processes of one control plane, and its folder.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{
    sync::{OwnedSemaphorePermit, mpsc},
    time::Instant,
};

use super::Host;
use crate::{
    error::{Error, Result},
    rules::shoot::components::API_SERVER,
    sandbox::{
        cluster::free_ports,
        directory::create_private_dir,
        process::{Process, tail},
        programs::Programs,
    },
};

/// Each takes about 500 MB.
pub const MAX_CONTROL_PLANES: usize = 8;
/// From one start of a program to the next.
const RESTART_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Stopped,
    Starting,
    Ready,
    Failing(String),
}

/// All that one process is started from. Any change restarts it.
#[derive(PartialEq, Eq)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub files: BTreeMap<PathBuf, Vec<u8>>,
}

struct Pod {
    launch: Launch,
    process: Process,
    started: Instant,
    state: State,
}

pub struct Pods {
    host: Arc<Host>,
    pub dir: PathBuf,
    /// For when a process exits.
    waker: mpsc::Sender<()>,
    running: BTreeMap<String, Pod>,
    /// For clients and for peers, by Etcd.
    etcd_ports: BTreeMap<String, [u16; 2]>,
    place: Option<OwnedSemaphorePermit>,
    is_queued: bool,
}

impl Pods {
    pub fn new(host: Arc<Host>, dir: PathBuf, waker: mpsc::Sender<()>) -> Self {
        let (running, etcd_ports, place, is_queued) = Default::default();
        Self { host, dir, waker, running, etcd_ports, place, is_queued }
    }

    pub fn programs(&self) -> &Programs {
        &self.host.programs
    }

    pub fn etcd_ports(&mut self, etcd: &str) -> Result<[u16; 2]> {
        let ports =
            self.etcd_ports.get(etcd).copied().map_or_else(|| free_ports([None; 2]), Ok).map_err(on_this_machine)?;
        self.etcd_ports.insert(etcd.to_owned(), ports);
        Ok(ports)
    }

    /// Keeps the process running. `is_ready` is asked until it has said yes once.
    pub async fn run(&mut self, name: &str, launch: Launch, is_ready: impl Future<Output = bool>) -> Result<State> {
        let (log, mut state) = (self.dir.join(format!("{name}.log")), State::Starting);
        if let Some(pod) = self.running.get_mut(name).filter(|pod| pod.launch == launch) {
            if !pod.process.has_exited() {
                if pod.state != State::Ready && is_ready.await {
                    pod.state = State::Ready;
                }
                return Ok(pod.state.clone());
            }
            pod.state = State::Failing(format!("{name} has exited: {:.300}", tail(&log, 1)));
            state = pod.state.clone();
            if pod.started.elapsed() < RESTART_AFTER {
                return Ok(state);
            }
        }
        self.stop(name).await;
        self.place = self.place.take().or_else(|| Arc::clone(&self.host.control_planes).try_acquire_owned().ok());
        self.is_queued = self.place.is_none();
        if self.is_queued {
            let cause =
                format!("the sandbox runs at most {MAX_CONTROL_PLANES} control planes; hibernate or delete a Shoot");
            return Ok(State::Failing(cause));
        }
        for (path, content) in &launch.files {
            create_private_dir(path.parent().unwrap_or(&self.dir))
                .and_then(|()| fs::write(path, content))
                .map_err(on_this_machine)?;
        }
        let waker = self.waker.clone();
        let wake = move || waker.try_send(()).unwrap_or_default();
        let process = Process::spawn(&launch.program, &launch.args, &log, wake).map_err(on_this_machine)?;
        self.running.insert(name.to_owned(), Pod { launch, process, started: Instant::now(), state: state.clone() });
        Ok(state)
    }

    /// Returns once the process has exited.
    pub async fn stop(&mut self, name: &str) -> State {
        if let Some(pod) = self.running.remove(name) {
            pod.process.stop().await;
        }
        if self.running.is_empty() {
            self.place = None;
        }
        State::Stopped
    }

    pub async fn remove_all(&mut self) -> Result<()> {
        while let Some(name) = self.running.keys().next().cloned() {
            self.stop(&name).await;
        }
        remove_folder(&self.dir)
    }

    pub fn is_starting(&self) -> bool {
        self.is_queued || self.running.values().any(|pod| pod.state != State::Ready)
    }

    pub fn is_api_server_ready(&self) -> bool {
        self.running.get(API_SERVER).is_some_and(|pod| pod.state == State::Ready)
    }
}

pub fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.map_err(on_this_machine),
    }
}

pub fn on_this_machine(error: impl Into<anyhow::Error>) -> Error {
    Error::Unavailable(format!("the sandbox cannot use this machine's files or ports: {:#}", error.into()))
}
