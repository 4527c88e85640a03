//! How far a cache can be trusted.

use jiff::Timestamp;

use crate::error::Error;

/// How the watch behind a cache is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CacheState {
    /// The first list has not ended yet.
    Syncing,
    /// The watch works.
    Fresh,
    /// The cluster does not serve the kind.
    NotServed,
    /// The watch has failed. With `has_synced`, the objects are those last seen.
    Broken { cause: Error, has_synced: bool },
}

impl CacheState {
    /// Whether the cache knows what the cluster holds now.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Fresh | Self::NotServed)
    }

    /// Whether the cache has ever known what the cluster holds.
    pub(in crate::landscape) fn has_synced(&self) -> bool {
        self.is_settled() || matches!(self, Self::Broken { has_synced: true, .. })
    }
}

/// Says that a cache's objects are old or missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stale {
    /// When the cluster last answered, if it ever has.
    pub since: Option<Timestamp>,
}
