//! A token bucket. Unlike those of the usual crates, it takes back a token that was not needed after all.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

#[derive(Debug)]
pub struct Bucket {
    per_second: f64,
    capacity: f64,
    /// The tokens at that time.
    level: Mutex<(f64, Instant)>,
}

impl Bucket {
    /// It starts full, with the tokens of `burst`.
    pub fn new(per_second: u32, burst: Duration) -> Self {
        let (per_second, capacity) = (per_second.into(), (f64::from(per_second) * burst.as_secs_f64()).max(1.0));
        Self { per_second, capacity, level: Mutex::new((capacity, Instant::now())) }
    }

    pub fn try_take(&self) -> bool {
        self.add(-1.0)
    }

    pub fn give_back(&self) {
        self.add(1.0);
    }

    pub async fn take(&self) {
        while !self.try_take() {
            // At random, so that those who wait do not wake together.
            tokio::time::sleep(Duration::from_millis(fastrand::u64(5..50))).await;
        }
    }

    fn add(&self, tokens: f64) -> bool {
        let (mut level, now) = (self.level.lock(), Instant::now());
        let refilled = self.capacity.min(level.0 + now.duration_since(level.1).as_secs_f64() * self.per_second);
        let is_possible = refilled + tokens >= 0.0;
        *level = (if is_possible { refilled + tokens } else { refilled }, now);
        is_possible
    }
}
