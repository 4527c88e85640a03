//! Remembers what was found in each stored version, so that a list reads only those that are new or have changed.

use std::{num::NonZeroUsize, time::Duration};

use futures::future::BoxFuture;
use lru::LruCache;
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};

use crate::{error::Result, rules::backup::version::Inspection};

/// Across all callers, since each read takes several times the version's size in memory.
const CONCURRENT_READS: usize = 2;
/// A version's wait for its turn counts too, so this bounds a whole page.
const DEADLINE: Duration = Duration::from_secs(5);
const MAX_REMEMBERED: NonZeroUsize = NonZeroUsize::new(20_000).unwrap();

/// The inspections that have been made.
pub struct Inspections {
    remembered: Mutex<LruCache<String, Inspection>>,
    reads: Semaphore,
}

impl Default for Inspections {
    fn default() -> Self {
        Self { remembered: Mutex::new(LruCache::sparse(MAX_REMEMBERED)), reads: Semaphore::new(CONCURRENT_READS) }
    }
}

impl Inspections {
    /// What is known of the stored bytes that `identity` stands for, or else what `inspect` finds.
    pub async fn get(&self, identity: String, inspect: BoxFuture<'_, Result<Inspection>>) -> Inspection {
        if let Some(known) = self.remembered.lock().get(&identity) {
            return known.clone();
        }
        let in_turn = async {
            let _turn = self.reads.acquire().await;
            inspect.await
        };
        match timeout(DEADLINE, in_turn).await {
            Ok(Ok(found)) => {
                self.remembered.lock().put(identity, found.clone());
                found
            }
            Ok(Err(error)) => Inspection::Unchecked(error.to_string()),
            Err(_) => Inspection::Unchecked("it has not been read yet; ask again".into()),
        }
    }
}
