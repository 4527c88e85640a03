//! Gathers from the caches what the rule for attention reads about a Shoot.
//!
//! It holds one cache at a time, and callers must hold none: a reader waits behind each cache's watch, so two readers
//! that nest them in different orders could wait for each other.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use crate::{
    landscape::{Cache, Connection, Landscape},
    resources::{
        Key, Unreadable, View,
        extensions::{InfrastructureHealth, Worker},
        gardener::{Seed, Shoot},
        machines::{Machine, MachineDeployment},
        workloads::McmDeployment,
    },
    rules::{
        attention::{self, Attention, Reach, shoot::Surroundings},
        fleet::phase::phase,
    },
};

/// Judges Shoots as of one moment. It is made once for a whole list.
pub struct Judge {
    seeds: Arc<Cache<Seed>>,
    connected: BTreeMap<String, SeedCaches>,
    pub now: Timestamp,
}

struct SeedCaches {
    reach: Reach,
    deployments: Arc<Cache<MachineDeployment>>,
    machines: Arc<Cache<Machine>>,
    workers: Arc<Cache<Worker>>,
    infrastructures: Arc<Cache<InfrastructureHealth>>,
    mcms: Arc<Cache<McmDeployment>>,
}

/// The cache of a seed's Infrastructures. An installation from before it was read lacks the right to watch them.
pub fn infrastructures(seed: &Arc<Connection>) -> Arc<Cache<InfrastructureHealth>> {
    seed.optional_cache_of(&InfrastructureHealth::KIND)
}

/// Whether this server can see what is on the seed of this name.
pub fn reach(landscape: &Landscape, seed: &str) -> Reach {
    landscape.seeds().get(seed).map_or(Reach::NotConnected, |seed| SeedCaches::new(seed).reach)
}

impl Judge {
    /// A judge for the seeds that are connected now.
    pub fn new(landscape: &Landscape) -> Self {
        let connected = landscape.seeds().iter().map(|(name, seed)| (name.clone(), SeedCaches::new(seed))).collect();
        Self { seeds: landscape.garden.cache(), connected, now: Timestamp::now() }
    }

    /// The attention that a Shoot needs.
    pub fn attention(&self, shoot: &Shoot) -> Attention {
        attention::shoot::judge(shoot, &self.surroundings(shoot), self.now)
    }

    /// What the caches last saw of a Shoot's seed and control plane.
    pub fn surroundings(&self, shoot: &Shoot) -> Surroundings {
        let Some(name) = shoot.seed_name() else { return Surroundings::default() };
        let seed = self.seeds.last_known().ok().and_then(|seeds| seeds.get(&Key::cluster_scoped(name)).ok()?);
        let mut around = Surroundings { seed, ..Surroundings::default() };
        let Some(caches) = self.connected.get(name) else { return around };
        around.reach = caches.reach;
        let Some(namespace) = shoot.owned_namespace() else { return around };
        let unreadable = &mut around.unreadable;
        around.deployments = read(&caches.deployments, namespace, unreadable);
        if !phase(shoot).is_settled() || !around.deployments.iter().all(|it| attention::machines::is_at_rest(it)) {
            around.machines = read(&caches.machines, namespace, unreadable);
        }
        for infrastructure in read(&caches.infrastructures, namespace, unreadable) {
            around.extension_errors.extend(infrastructure.status.last_error.clone().map(|it| ("Infrastructure", it)));
        }
        for worker in read(&caches.workers, namespace, unreadable) {
            around.extension_errors.extend(worker.status.last_error.clone().map(|error| ("Worker", error)));
        }
        around.is_in_meltdown = read(&caches.mcms, namespace, unreadable).iter().any(|mcm| mcm.is_meltdown_protected());
        around
    }
}

impl SeedCaches {
    fn new(seed: &Arc<Connection>) -> Self {
        let deployments = seed.cache::<MachineDeployment>();
        let machines = seed.cache::<Machine>();
        let workers = seed.cache::<Worker>();
        let mcms = seed.cache::<McmDeployment>();
        let stale = deployments.staleness().or(machines.staleness()).or(workers.staleness()).or(mcms.staleness());
        let reach = stale.map_or(Reach::Answering, |stale| Reach::Silent(stale.since));
        Self { reach, deployments, machines, workers, infrastructures: infrastructures(seed), mcms }
    }
}

/// The readable objects of a namespace. One that is not readable goes into `unreadable`.
fn read<K: View>(cache: &Cache<K>, namespace: &str, unreadable: &mut Option<Arc<Unreadable>>) -> Vec<Arc<K>> {
    if cache.staleness().is_some() || !cache.is_served() {
        return Vec::new();
    }
    let Ok(objects) = cache.last_known() else { return Vec::new() };
    let entries = objects.entries(namespace);
    entries.filter_map(|(_, entry)| entry.clone().map_err(|problem| *unreadable = Some(problem)).ok()).collect()
}
