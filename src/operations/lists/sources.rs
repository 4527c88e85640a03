//! How current the clusters are that a list draws on.

use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    landscape::Cache,
    resources::View,
};

/// A cluster that a list draws on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    /// Its rows are old or missing.
    pub stale: bool,
    pub served: bool,
    /// Why it is stale or not served.
    pub problem: Option<String>,
    pub stale_since: Option<Timestamp>,
}

impl Source {
    /// Describes the cluster `name` by the state of one of its caches.
    pub fn from_cache<K: View>(name: &str, cache: &Cache<K>) -> Self {
        let problem = cache.fresh().err().map(|error| error.to_string());
        let served = cache.is_served();
        let stale_since = cache.staleness().and_then(|stale| stale.since);
        Self { name: name.to_owned(), stale: served && problem.is_some(), served, problem, stale_since }
    }

    /// Adds another cache that the list needs from the same cluster. The first problem stands.
    pub fn and<K: View>(self, cache: &Cache<K>) -> Self {
        if self.problem.is_some() { self } else { Self::from_cache(&self.name, cache) }
    }
}

/// Fails if no seed serves what is asked for, since an empty list would say that there is none.
pub fn require_a_seed(sources: &[Source], what: &str) -> Result<()> {
    if sources.iter().any(|source| source.served) {
        return Ok(());
    }
    Err(Error::unavailable(format!("no connected seed serves {what}; name one that does with --seed")))
}
