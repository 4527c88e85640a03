//! A token bucket. Unlike those of the usual crates, it takes back a token that was not needed after all.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Limits the rate of callers' requests. Nobody waits for it: a request without a token is refused.
#[derive(Debug)]
pub struct Bucket {
    per_second: f64,
    capacity: f64,
    level: Mutex<Level>,
}

/// How many tokens a bucket held at one time.
#[derive(Debug)]
struct Level {
    tokens: f64,
    at: Instant,
}

impl Bucket {
    /// A bucket that starts full, and holds the tokens that accrue during `burst`.
    pub fn new(per_second: u32, burst: Duration) -> Self {
        let per_second = f64::from(per_second);
        let capacity = (per_second * burst.as_secs_f64()).max(1.0);
        Self { per_second, capacity, level: Mutex::new(Level { tokens: capacity, at: Instant::now() }) }
    }

    /// Takes a token, and returns false if there is none.
    pub fn try_take(&self) -> bool {
        self.add(-1.0)
    }

    /// Returns a token that was not needed after all.
    pub fn give_back(&self) {
        self.add(1.0);
    }

    fn add(&self, tokens: f64) -> bool {
        let mut level = self.level.lock();
        let now = Instant::now();
        let refilled = self.capacity.min(level.tokens + now.duration_since(level.at).as_secs_f64() * self.per_second);
        let is_possible = refilled + tokens >= 0.0;
        *level = Level { tokens: if is_possible { refilled + tokens } else { refilled }, at: now };
        is_possible
    }
}
