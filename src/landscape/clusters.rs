//! The garden and its seeds, as one value.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::RwLock;

use super::{client::Client, connection::Connection, writer::WritePolicy};
use crate::error::{Error, Refusal, Result};

/// The connected seeds by name. A seed that is the garden cluster shares its connection.
pub type Seeds = BTreeMap<String, Arc<Connection>>;

/// The clusters that this process works on, and whether it may write to them. Copies share the set of seeds.
#[derive(Clone, Debug)]
pub struct Landscape {
    pub garden: Arc<Connection>,
    seeds: Arc<RwLock<Arc<Seeds>>>,
    pub write_policy: WritePolicy,
}

impl Landscape {
    /// A landscape that has no seeds yet.
    pub fn new(garden: Arc<Connection>, write_policy: WritePolicy) -> Self {
        Self { garden, seeds: Arc::default(), write_policy }
    }

    /// The same clusters with another write_policy.
    pub fn with_write_policy(&self, write_policy: WritePolicy) -> Self {
        Self { write_policy, ..self.clone() }
    }

    /// The client by which to read and write `cluster`.
    pub fn client<'a>(&self, cluster: &'a Connection) -> Client<'a> {
        Client::new(cluster, self.write_policy)
    }

    /// The seeds that are connected now.
    pub fn seeds(&self) -> Arc<Seeds> {
        Arc::clone(&self.seeds.read())
    }

    /// Makes a seed known under `name`.
    pub fn add_seed(&self, name: &str, seed: &Arc<Connection>) {
        Arc::make_mut(&mut self.seeds.write()).insert(name.to_owned(), Arc::clone(seed));
    }

    /// Forgets a seed. Work that has its connection already goes on.
    pub fn remove_seed(&self, name: &str) {
        Arc::make_mut(&mut self.seeds.write()).remove(name);
    }

    /// The seed of this name, or a refusal that says how to connect it.
    pub fn seed(&self, name: &str) -> Result<Arc<Connection>> {
        self.seeds.read().get(name).cloned().ok_or_else(|| {
            Refusal::UnknownSeed
                .because(format!("seed {name} is not connected; start Espalier with --seed {name}=KUBECONFIG"))
        })
    }

    /// The seed that a request's field `seed` names.
    pub fn requested_seed(&self, name: &str) -> Result<Arc<Connection>> {
        self.seed(name).map_err(|_| Error::invalid("seed", format!("{name} is not among the connected seeds")))
    }

    /// Each seed cluster once, under its first name.
    pub fn distinct_seeds(&self) -> Vec<(String, Arc<Connection>)> {
        let mut distinct: Vec<(String, Arc<Connection>)> = Vec::new();
        for (name, seed) in &*self.seeds() {
            if !distinct.iter().any(|(_, earlier)| Arc::ptr_eq(earlier, seed)) {
                distinct.push((name.clone(), Arc::clone(seed)));
            }
        }
        distinct
    }
}
