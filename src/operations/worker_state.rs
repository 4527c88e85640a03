//! The machines of Shoots, across seeds, from the caches.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Context,
    lists::{self, List, PageRequest, Source, Visibility},
    placement::Placement,
};
use crate::{
    error::{Error, Result},
    landscape::{Cache, Connection, Snapshot},
    resources::{
        Key, Object, Unreadable,
        extensions::Worker,
        gardener::Shoot,
        machines::{Machine, MachineDeployment, MachineSet},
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
}

/// Empty fields match everything.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// The Shoot's namespace.
    pub namespace: &'a str,
    pub shoot: &'a str,
    pub seed: &'a str,
}

pub fn get(context: &Context, key: &Key) -> Result<WorkerState> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.require(key)?;
    let Placement { seed, seed_name, namespace } = Placement::of(&context.landscape, &shoot)?;
    let caches = SeedCaches::of(seed);
    if let Some(problem) = caches.source(&seed_name).problem {
        return Err(Error::Unavailable(problem));
    }
    let objects = caches.last_known()?;
    let (worker, _) = (objects.workers.entries(&namespace).next())
        .ok_or_else(|| Error::NotFound(format!("Shoot {key} has no Worker on seed {seed_name}")))?;
    Ok(objects.state(&shoot, &seed_name, worker))
}

/// A Shoot that is moving has a row for each seed that holds a Worker of it.
pub fn list(context: &Context, query: Query, visibility: &Visibility, page: &PageRequest) -> Result<List<WorkerState>> {
    let landscape = &context.landscape;
    let matches = |wanted: &str, name: &str| wanted.is_empty() || wanted == name;
    if !query.seed.is_empty() {
        landscape.requested_seed(query.seed)?;
    }
    let caches: BTreeMap<&str, SeedCaches> = (landscape.seeds.iter())
        .filter(|(name, _)| matches(query.seed, name))
        .map(|(name, seed)| (name.as_str(), SeedCaches::of(seed)))
        .collect();
    let mut sources: Vec<Source> = caches.iter().map(|(name, caches)| caches.source(name)).collect();
    lists::require_a_seed(&sources, "Workers and Machines")?;
    let shoot_cache = landscape.garden.cache::<Shoot>();
    // Each row joins a Shoot with what its seed holds, so a stale garden makes every source stale.
    sources = sources.into_iter().map(|source| source.and(&shoot_cache)).collect();

    let seeds: BTreeMap<&str, SeedObjects> =
        caches.iter().filter_map(|(name, caches)| Some((*name, caches.last_known().ok()?))).collect();
    let shoots = shoot_cache.last_known()?;
    let (mut rows, mut unreadable) = (Vec::new(), Vec::new());
    for (key, entry) in shoots.entries(query.namespace) {
        if !visibility.includes(&key.namespace) || !matches(query.shoot, &key.name) {
            continue;
        }
        let shoot = match entry {
            Ok(shoot) => shoot,
            Err(problem) => {
                unreadable.push(Arc::clone(problem));
                continue;
            }
        };
        let Some(namespace) = shoot.owned_namespace() else { continue };
        for (seed, objects) in shoot.seed_names().filter_map(|name| seeds.get_key_value(name)) {
            // Gardener makes one Worker per Shoot, and all machines of the namespace are its.
            if let Some((worker, _)) = objects.workers.entries(namespace).next() {
                rows.push(((key, *seed), (shoot, *seed, objects, worker)));
            }
        }
    }
    let page = page.cut(rows, |(shoot, seed, objects, worker)| objects.state(shoot, seed, worker));
    Ok(List { page, sources: visibility.shown(sources), unreadable })
}

struct SeedCaches {
    workers: Arc<Cache<Worker>>,
    deployments: Arc<Cache<MachineDeployment>>,
    sets: Arc<Cache<MachineSet>>,
    machines: Arc<Cache<Machine>>,
}

impl SeedCaches {
    fn of(seed: &Arc<Connection>) -> Self {
        Self { workers: seed.cache(), deployments: seed.cache(), sets: seed.cache(), machines: seed.cache() }
    }

    fn source(&self, name: &str) -> Source {
        Source::of(name, &self.workers).and(&self.deployments).and(&self.sets).and(&self.machines)
    }

    fn last_known(&self) -> Result<SeedObjects<'_>> {
        Ok(SeedObjects {
            workers: self.workers.last_known()?,
            deployments: self.deployments.last_known()?,
            sets: self.sets.last_known()?,
            machines: self.machines.last_known()?,
        })
    }
}

struct SeedObjects<'a> {
    workers: Snapshot<'a, Worker>,
    deployments: Snapshot<'a, MachineDeployment>,
    sets: Snapshot<'a, MachineSet>,
    machines: Snapshot<'a, Machine>,
}

impl SeedObjects<'_> {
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
        }
    }
}

fn readable<K: Object>(objects: &Snapshot<K>, namespace: &str, unreadable: &mut Vec<Arc<Unreadable>>) -> Vec<Arc<K>> {
    let entries = objects.entries(namespace);
    entries.filter_map(|(_, entry)| entry.clone().map_err(|problem| unreadable.push(problem)).ok()).collect()
}
