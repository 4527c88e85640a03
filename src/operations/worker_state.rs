//! The machines of Shoots, across seeds, from the caches.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Context,
    lists::{self, List, PageRequest, Query, Source},
    placement::Placement,
};
use crate::{
    error::{Error, Result},
    landscape::{Cache, Connection, Snapshot, Stale},
    resources::{
        Key, Unreadable, View,
        extensions::Worker,
        gardener::Shoot,
        machines::{Machine, MachineDeployment, MachineSet},
    },
    rules::{
        fleet::{Facets, Health, facets},
        machine_tree::MachineTree,
        worker_state::health,
    },
};

/// One Worker and the machine objects in its namespace.
#[derive(Debug)]
pub struct WorkerState {
    pub shoot: Arc<Shoot>,
    pub seed: String,
    pub worker: Key,
    pub deployments: Vec<Arc<MachineDeployment>>,
    pub sets: Vec<Arc<MachineSet>>,
    pub machines: Vec<Arc<Machine>>,
    pub unreadable: Vec<Arc<Unreadable>>,
    pub health: Health,
    pub stale: Option<Stale>,
}

impl WorkerState {
    /// The Machines and MachineSets, each under its MachineDeployment.
    pub fn tree(&self) -> MachineTree<'_, MachineDeployment, MachineSet, Machine> {
        MachineTree::new(
            self.deployments.iter().map(Arc::as_ref),
            self.sets.iter().map(Arc::as_ref),
            self.machines.iter().map(Arc::as_ref),
        )
    }
}

/// The machines of one Shoot. It fails unless the caches are up to date.
pub fn get(context: &Context, key: &Key) -> Result<WorkerState> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.require(key)?;
    let Placement { seed, seed_name, .. } = Placement::find(&context.landscape, &shoot)?;
    if let Some(problem) = SeedCaches::new(&seed).source(&seed_name).problem {
        return Err(Error::unavailable(problem));
    }
    last_known(context, &shoot)
}

/// Like [`get`], from whatever the caches last saw.
pub fn last_known(context: &Context, shoot: &Arc<Shoot>) -> Result<WorkerState> {
    let Placement { seed, seed_name, namespace } = Placement::find(&context.landscape, shoot)?;
    let caches = SeedCaches::new(&seed);
    let objects = caches.last_known()?;
    let mut workers = objects.workers.entries(&namespace);
    let (worker, _) = workers
        .next()
        .ok_or_else(|| Error::not_found(format!("Shoot {} has no Worker on seed {seed_name}", shoot.metadata.key())))?;
    Ok(objects.state(shoot, &seed_name, worker))
}

/// One page of the fleet's Workers. A Shoot that is moving has a row for each seed that holds a Worker of it.
pub fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<WorkerState>> {
    if page.order().is_by_attention() {
        return Err(Error::invalid("orderBy", "cannot be attention for worker states; order them by health"));
    }
    if !query.filter.seed.is_empty() {
        context.landscape.requested_seed(&query.filter.seed)?;
    }
    let caches = caches_for(context, query);
    let sources: Vec<Source> = caches.iter().map(|(name, caches)| caches.source(name)).collect();
    lists::require_a_seed(&sources, "Workers and Machines")?;
    let seeds: BTreeMap<&str, SeedObjects> =
        caches.iter().filter_map(|(name, caches)| Some((name.as_str(), caches.last_known().ok()?))).collect();
    let shoot_cache = context.landscape.garden.cache::<Shoot>();
    let shoots = shoot_cache.last_known()?;
    // Looking up each row's health is a search in another cache, so it is done only if it decides something.
    let needs_health = !query.filter.health.is_empty() || !query.filter.words.is_empty() || page.order().is_by_health();
    let mut rows = Vec::new();
    let mut unreadable = Vec::new();
    for (key, shoot) in query.candidates(&shoots, &mut unreadable) {
        let Some(namespace) = shoot.owned_namespace() else { continue };
        for (seed, objects) in shoot.seed_names().filter_map(|name| seeds.get_key_value(name)) {
            // Gardener makes one Worker per Shoot, and all machines of the namespace are its.
            let Some((worker, _)) = objects.workers.entries(namespace).next() else { continue };
            let health = if needs_health { objects.health(namespace) } else { Health::Unknown };
            let facets = Facets { seed, health, ..facets::of_shoot(shoot) };
            if query.filter.matches(&facets) {
                rows.push((page.position(key, seed, &facets), (shoot, *seed, objects, worker)));
            }
        }
    }
    Ok(List { page: page.cut(rows, |(shoot, seed, objects, worker)| objects.state(shoot, seed, worker)), unreadable })
}

/// How fresh the answer from each seed is that the query covers.
pub fn sources(context: &Context, query: &Query) -> Vec<Source> {
    // Each row joins a Shoot with what its seed holds, so a stale garden makes every source stale.
    let shoots = context.landscape.garden.cache::<Shoot>();
    let caches = caches_for(context, query);
    query.visibility.shown(caches.iter().map(|(name, caches)| caches.source(name).and(&shoots)).collect())
}

fn caches_for(context: &Context, query: &Query) -> Vec<(String, SeedCaches)> {
    let seeds = context.landscape.seeds();
    seeds
        .iter()
        .filter(|(name, _)| query.is_about_seed(name))
        .map(|(name, seed)| (name.clone(), SeedCaches::new(seed)))
        .collect()
}

struct SeedCaches {
    workers: Arc<Cache<Worker>>,
    deployments: Arc<Cache<MachineDeployment>>,
    sets: Arc<Cache<MachineSet>>,
    machines: Arc<Cache<Machine>>,
}

impl SeedCaches {
    fn new(seed: &Arc<Connection>) -> Self {
        Self { workers: seed.cache(), deployments: seed.cache(), sets: seed.cache(), machines: seed.cache() }
    }

    fn source(&self, name: &str) -> Source {
        Source::from_cache(name, &self.workers).and(&self.deployments).and(&self.sets).and(&self.machines)
    }

    fn last_known(&self) -> Result<SeedObjects<'_>> {
        Ok(SeedObjects {
            workers: self.workers.last_known()?,
            deployments: self.deployments.last_known()?,
            sets: self.sets.last_known()?,
            machines: self.machines.last_known()?,
            stale: (self.workers.staleness().or(self.deployments.staleness()))
                .or(self.sets.staleness())
                .or(self.machines.staleness()),
        })
    }
}

struct SeedObjects<'a> {
    workers: Snapshot<'a, Worker>,
    deployments: Snapshot<'a, MachineDeployment>,
    sets: Snapshot<'a, MachineSet>,
    machines: Snapshot<'a, Machine>,
    stale: Option<Stale>,
}

impl SeedObjects<'_> {
    fn health(&self, namespace: &str) -> Health {
        let all = self.deployments.entries(namespace);
        all.map(|(_, entry)| entry.as_deref().map_or(Health::Unknown, health)).max().unwrap_or_default()
    }

    fn state(&self, shoot: &Arc<Shoot>, seed: &str, worker: &Key) -> WorkerState {
        let mut unreadable = Vec::new();
        readable(&self.workers, &worker.namespace, &mut unreadable);
        WorkerState {
            shoot: Arc::clone(shoot),
            seed: seed.to_owned(),
            worker: worker.clone(),
            deployments: readable(&self.deployments, &worker.namespace, &mut unreadable),
            sets: readable(&self.sets, &worker.namespace, &mut unreadable),
            machines: readable(&self.machines, &worker.namespace, &mut unreadable),
            unreadable,
            health: self.health(&worker.namespace),
            stale: self.stale,
        }
    }
}

fn readable<K: View>(objects: &Snapshot<K>, namespace: &str, unreadable: &mut Vec<Arc<Unreadable>>) -> Vec<Arc<K>> {
    let entries = objects.entries(namespace);
    entries.filter_map(|(_, entry)| entry.clone().map_err(|problem| unreadable.push(problem)).ok()).collect()
}
