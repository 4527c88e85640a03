//! Remembers the outline of each ShootState, so that the fleet's readiness reads only those that have changed.

use std::{num::NonZeroUsize, sync::Arc};

use lru::LruCache;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    error::Result,
    landscape::Client,
    resources::{Key, gardener::ShootState, json},
    rules::backup::{content::Content, readiness::Outline},
};

/// Across all callers, since each read takes several times the ShootState's size in memory.
const CONCURRENT_READS: usize = 2;
const MAX_REMEMBERED: NonZeroUsize = NonZeroUsize::new(50_000).unwrap();

/// The outlines that have been made, by Shoot.
#[derive(Debug)]
pub struct Outlines {
    remembered: Mutex<LruCache<Key, Remembered>>,
    reads: Semaphore,
}

struct Remembered {
    resource_version: Box<str>,
    outline: Arc<Outline>,
}

impl Default for Outlines {
    fn default() -> Self {
        Self { remembered: Mutex::new(LruCache::sparse(MAX_REMEMBERED)), reads: Semaphore::new(CONCURRENT_READS) }
    }
}

impl Outlines {
    /// Waits until a list may read one more ShootState.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.reads.acquire().await.ok()
    }

    /// The outline of a ShootState whose metadata is `cached`. `None` if it is gone by the time it is read.
    pub async fn get(
        &self,
        garden: Client<'_>,
        cached: &ShootState,
        max_machine_bytes: u32,
    ) -> Result<Option<Arc<Outline>>> {
        let key = cached.metadata.key();
        if let Some(known) = self.remembered.lock().get(&key)
            && known.resource_version == cached.metadata.resource_version
        {
            return Ok(Some(Arc::clone(&known.outline)));
        }
        let _turn = self.turn().await;
        let Some(live) = garden.view::<ShootState>(&key).get().await? else { return Ok(None) };
        let outline = outline(&live.json, max_machine_bytes)?;
        let resource_version = live.typed.metadata.resource_version;
        self.remembered.lock().put(key, Remembered { resource_version, outline: Arc::clone(&outline) });
        Ok(Some(outline))
    }
}

/// The outline of a whole ShootState.
pub fn outline(shoot_state: &Value, max_machine_bytes: u32) -> Result<Arc<Outline>> {
    Outline::new(&Content::saved_in(shoot_state)?, json::size(shoot_state), max_machine_bytes).map(Arc::new)
}
