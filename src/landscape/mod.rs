//! The clusters that Espalier works on: live reads, watch caches and the one writer.

mod cache;
mod connection;
mod failure;
mod link;
pub mod outside;
pub mod reviews;
pub mod store;
mod stream;
pub mod term;
mod watch;
pub mod writer;

use std::{collections::BTreeMap, sync::Arc};

pub use cache::{Cache, Snapshot, Stale, State as CacheState, Subscription, Update};
pub use connection::{Connection, Filter};
pub use link::{Access, Pace};
use parking_lot::RwLock;
use writer::Writer;

use crate::error::{Error, Refusal, Result};

/// By name. A seed that is the garden cluster shares its connection.
pub type Seeds = BTreeMap<String, Arc<Connection>>;

#[derive(Clone, Debug)]
pub struct Landscape {
    pub garden: Arc<Connection>,
    seeds: Arc<RwLock<Arc<Seeds>>>,
    pub writer: Writer,
}

impl Landscape {
    pub fn new(garden: Arc<Connection>, writer: Writer) -> Self {
        Self { garden, seeds: Arc::default(), writer }
    }

    pub fn with_writer(&self, writer: Writer) -> Self {
        Self { writer, ..self.clone() }
    }

    /// Those that are connected now.
    pub fn seeds(&self) -> Arc<Seeds> {
        Arc::clone(&self.seeds.read())
    }

    pub fn add_seed(&self, name: &str, seed: &Arc<Connection>) {
        Arc::make_mut(&mut self.seeds.write()).insert(name.to_owned(), Arc::clone(seed));
    }

    pub fn remove_seed(&self, name: &str) {
        Arc::make_mut(&mut self.seeds.write()).remove(name);
    }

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
