//! All real machines of a sandbox. They belong to no seed, so they run on while their Shoot moves.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    net::Ipv4Addr,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use futures::future::join_all;
use tokio::sync::{Mutex, OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use super::{
    machine::Machine,
    namespaces::Namespaces,
    network::{Network, ROUTER_ADDRESS},
    programs, tunnel,
};
use crate::sandbox::directory::create_private_dir;

/// How many machines may run at once. Each takes about 250 MB, and the size of its images.
const MAX_MACHINES: usize = 16;

/// What the user asks of real nodes.
#[derive(Clone, Debug, Default)]
pub struct RealNodes {
    /// The archives with the images that each has from the start.
    pub images: Vec<PathBuf>,
    /// Whether they reach nothing but this machine's loopback.
    pub is_isolated: bool,
}

/// The machines of all Shoots. A caller keeps a `T` with each.
#[derive(Debug)]
pub struct Datacenter<T> {
    settings: RealNodes,
    programs: PathBuf,
    users: Namespaces,
    /// Has a folder of logs for each Shoot.
    dir: PathBuf,
    /// The same, by a path that is short enough for a socket.
    open_dir: File,
    sites: parking_lot::Mutex<BTreeMap<String, Arc<Mutex<Site<T>>>>>,
    room: Arc<Semaphore>,
}

/// The machines of one Shoot, and their network while there are any.
#[derive(Debug)]
pub struct Site<T> {
    dir: PathBuf,
    network: Option<Network>,
    machines: BTreeMap<String, (Machine, T, OwnedSemaphorePermit)>,
    /// The last part of the address that was given out last. A new machine avoids those that have just been in use.
    last_host: u8,
}

impl<T: Default> Datacenter<T> {
    /// Installs the programs, and boots one machine as a trial. So a host that cannot run any says why at once.
    pub async fn open(settings: RealNodes, dir: PathBuf) -> Result<Self> {
        let programs = programs::find().await?;
        drop(fs::remove_dir_all(&dir));
        create_private_dir(&dir)?;
        let datacenter = Self {
            users: Namespaces::of_users(&programs, &dir.join("users.log")).await?,
            open_dir: File::open(&dir)?,
            sites: parking_lot::Mutex::default(),
            room: Arc::new(Semaphore::new(MAX_MACHINES)),
            settings,
            programs,
            dir,
        };
        let mut trial = datacenter.site("trial").await;
        let failure = datacenter.boot(&mut trial, &["trial"]).await?.into_values().next();
        trial.keep_only(|_| false).await;
        failure.map_or(Ok(datacenter), Err)
    }

    /// One of the programs that only real nodes need.
    pub fn program(&self, name: &str) -> PathBuf {
        self.programs.join(name)
    }

    /// The socket of the proxy into the network of the Shoot with this namespace, for this user's processes.
    pub fn tunnel(&self, namespace: &str) -> String {
        format!("/proc/{}/fd/{}/{namespace}/{}", std::process::id(), self.open_dir.as_raw_fd(), tunnel::SOCKET)
    }

    /// The machines of the Shoot with this namespace, once no other seed's stand-in is working on them.
    pub async fn site(&self, namespace: &str) -> OwnedMutexGuard<Site<T>> {
        let empty = || Site { dir: self.dir.join(namespace), network: None, machines: BTreeMap::new(), last_host: 1 };
        let site =
            Arc::clone(self.sites.lock().entry(namespace.to_owned()).or_insert_with(|| Arc::new(Mutex::new(empty()))));
        site.lock_owned().await
    }

    /// Boots these machines side by side, and gives the failure of each that has not come up.
    pub async fn boot(&self, site: &mut Site<T>, names: &[&str]) -> Result<BTreeMap<String, anyhow::Error>> {
        let addresses: Vec<Ipv4Addr> = names.iter().map(|_| site.next_address()).collect();
        let network = match &mut site.network {
            _ if names.is_empty() => return Ok(BTreeMap::new()),
            Some(network) => &*network,
            none => {
                create_private_dir(&site.dir)?;
                none.insert(Network::create(&self.users, &site.dir, self.settings.is_isolated).await?)
            }
        };
        let boots = names.iter().zip(addresses).map(|(name, address)| self.boot_one(network, address, &site.dir, name));
        let mut failures = BTreeMap::new();
        for (name, booted) in names.iter().zip(join_all(boots).await) {
            let name = (*name).to_owned();
            match booted {
                Ok((machine, permit)) => site.machines.extend([(name, (machine, T::default(), permit))]),
                Err(error) => failures.extend([(name, error)]),
            }
        }
        Ok(failures)
    }

    async fn boot_one(
        &self,
        network: &Network,
        address: Ipv4Addr,
        dir: &Path,
        name: &str,
    ) -> Result<(Machine, OwnedSemaphorePermit)> {
        let permit = Arc::clone(&self.room).try_acquire_owned().ok();
        let permit =
            permit.with_context(|| format!("the sandbox runs at most {MAX_MACHINES} real nodes; shrink a pool"))?;
        Ok((Machine::boot(&self.users, network, address, dir.join(name), &self.settings.images).await?, permit))
    }

    /// Powers every machine off, and returns once nothing of them runs.
    pub async fn close(&self) {
        self.room.close();
        let sites: Vec<_> = self.sites.lock().values().cloned().collect();
        for site in sites {
            site.lock().await.keep_only(|_| false).await;
        }
    }
}

impl<T> Site<T> {
    /// Whether this machine runs.
    pub fn has(&self, name: &str) -> bool {
        self.machines.contains_key(name)
    }

    /// A machine that runs, and what the caller keeps with it.
    pub fn get(&mut self, name: &str) -> Option<(&mut Machine, &mut T)> {
        self.machines.get_mut(name).map(|(machine, kept, _)| (machine, kept))
    }

    /// Has the router send what is meant for a range of Pods to a machine's address.
    pub async fn route(&self, pods: &str, machine: Ipv4Addr) -> Result<()> {
        self.network.as_ref().context("there is no network")?.route(pods, machine).await
    }

    /// Powers all other machines off. The network goes with the last.
    pub async fn keep_only(&mut self, is_kept: impl Fn(&str) -> bool) {
        let unwanted: Vec<_> = self.machines.extract_if(.., |name, _| !is_kept(name)).collect();
        for (_, (machine, ..)) in unwanted {
            machine.power_off().await;
        }
        if let Some(network) = self.network.take_if(|_| self.machines.is_empty()) {
            network.remove().await;
            drop(fs::remove_dir_all(&self.dir));
        }
    }

    fn next_address(&mut self) -> Ipv4Addr {
        let [first, second, third, _] = ROUTER_ADDRESS.octets();
        loop {
            self.last_host = if self.last_host == 254 { 2 } else { self.last_host + 1 };
            let address = Ipv4Addr::new(first, second, third, self.last_host);
            if self.machines.values().all(|(machine, ..)| machine.address != address) {
                return address;
            }
        }
    }
}
