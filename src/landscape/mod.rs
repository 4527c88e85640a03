//! The clusters that Espalier works on: live reads, watch caches and the one writer.

mod cache;
mod connection;
mod failure;
pub mod outside;
pub mod reviews;
mod stream;
mod watch;
pub mod writer;

use std::{collections::BTreeMap, sync::Arc};

pub use cache::{Cache, Snapshot, Stale, State as CacheState, Update};
pub use connection::{Connection, Filter};
use writer::Writer;

use crate::error::{Error, Refusal, Result};

#[derive(Clone, Debug)]
pub struct Landscape {
    pub garden: Arc<Connection>,
    /// By name. A seed that is the garden cluster shares its connection.
    pub seeds: BTreeMap<String, Arc<Connection>>,
    pub writer: Writer,
}

impl Landscape {
    pub fn seed(&self, name: &str) -> Result<&Arc<Connection>> {
        self.seeds.get(name).ok_or_else(|| {
            Refusal::UnknownSeed
                .because(format!("seed {name} is not connected; start Espalier with --seed {name}=KUBECONFIG"))
        })
    }

    /// The seed that a request's field `seed` names.
    pub fn requested_seed(&self, name: &str) -> Result<&Arc<Connection>> {
        self.seeds.get(name).ok_or_else(|| Error::invalid("seed", format!("{name} is not among the connected seeds")))
    }

    /// Each seed cluster once, under its first name.
    pub fn distinct_seeds(&self) -> Vec<(&str, &Arc<Connection>)> {
        let mut distinct: Vec<(&str, &Arc<Connection>)> = Vec::new();
        for (name, seed) in &self.seeds {
            if !distinct.iter().any(|(_, earlier)| Arc::ptr_eq(earlier, seed)) {
                distinct.push((name, seed));
            }
        }
        distinct
    }
}
