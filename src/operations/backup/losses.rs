//! Remembers whose seed has lost keys, since no cache shows that and the fleet's readiness cannot read every seed.

use std::num::NonZeroUsize;

use jiff::Timestamp;
use lru::LruCache;
use parking_lot::Mutex;

use crate::resources::{Key, Meta, annotations::TIMESTAMP_ANNOTATION};

const MAX_REMEMBERED: NonZeroUsize = NonZeroUsize::new(50_000).unwrap();

/// What the last comparison of each ShootState with its seed has found missing.
#[derive(Debug)]
pub struct Losses(Mutex<LruCache<Key, Loss>>);

struct Loss {
    /// The ShootState's timestamp. A later backup outdates the loss.
    saved: Option<Timestamp>,
    keys: Vec<String>,
}

impl Default for Losses {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(MAX_REMEMBERED)))
    }
}

impl Losses {
    /// Notes which of this ShootState's keys the seed lacks now, also if that is none.
    pub fn note(&self, shoot_state: &Meta, keys: Vec<String>) {
        if keys.is_empty() {
            self.0.lock().pop(&shoot_state.key());
        } else {
            let loss = Loss { saved: shoot_state.annotated_time(TIMESTAMP_ANNOTATION), keys };
            self.0.lock().put(shoot_state.key(), loss);
        }
    }

    /// The keys that were last noted for the ShootState at `key`.
    pub fn of(&self, key: &Key, shoot_state: &Meta) -> Vec<String> {
        let losses = self.0.lock();
        let loss = losses.peek(key).filter(|loss| loss.saved == shoot_state.annotated_time(TIMESTAMP_ANNOTATION));
        loss.map(|loss| loss.keys.clone()).unwrap_or_default()
    }
}
