//! Turns calls away when there are too many, before they cost anything.

use std::{num::NonZeroUsize, sync::Arc, time::Duration};

use lru::LruCache;
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    error::{Error, Result},
    metrics::Metrics,
    rate::Bucket,
    rules::limits::{Count, Limits},
};

const BURST: Duration = Duration::from_secs(2);
const REMEMBERED_CALLERS: NonZeroUsize = NonZeroUsize::new(100_000).unwrap();

/// Counts the calls of each caller and of the whole server against their limits.
#[derive(Debug)]
pub struct Limiter {
    limits: Limits,
    everyone: Capacity,
    /// By user name.
    callers: Mutex<LruCache<String, Arc<CallerShare>>>,
    metrics: Arc<Metrics>,
}

/// What one caller may use.
#[derive(Debug)]
struct CallerShare {
    rate: Bucket,
    capacity: Capacity,
}

/// How many calls may be open at once.
#[derive(Debug)]
struct Capacity {
    requests: Arc<Semaphore>,
    streams: Arc<Semaphore>,
}

/// Holds a call's place until it is dropped.
#[derive(Debug)]
pub struct Permit {
    _permits: [OwnedSemaphorePermit; 2],
    gauge: Gauge,
}

impl Limiter {
    /// Starts with no call open.
    pub fn new(limits: Limits, metrics: Arc<Metrics>) -> Self {
        let callers = Mutex::new(LruCache::sparse(REMEMBERED_CALLERS));
        Self { everyone: Capacity::new(&limits, 1), limits, callers, metrics }
    }

    /// Gives a call its place, or says which limit it has met. It never waits.
    pub fn admit(&self, user: &str, is_stream: bool) -> Result<Permit> {
        let rate = self.limits.caller_requests_per_second.get();
        let new = || Arc::new(CallerShare { rate: Bucket::new(rate, BURST), capacity: Capacity::new(&self.limits, 2) });
        let share = Arc::clone(self.callers.lock().get_or_insert_ref(user, new));
        if !share.rate.try_take() {
            return Err(Error::too_many(format!("one caller may send {rate} requests a second; slow down")));
        }
        let calls = if is_stream { "streams" } else { "requests" };
        let Some(own) = share.capacity.try_acquire(is_stream) else {
            return Err(Error::too_many(format!("this caller has too many {calls} open; let some end")));
        };
        let Some(shared) = self.everyone.try_acquire(is_stream) else {
            return Err(Error::unavailable(format!("this server has too many {calls} open; try again")));
        };
        let gauge = if is_stream { &self.metrics.streams } else { &self.metrics.in_flight };
        gauge.inc();
        Ok(Permit { _permits: [own, shared], gauge: gauge.clone() })
    }
}

impl Capacity {
    /// The server's limits, divided by `shares`.
    fn new(limits: &Limits, shares: usize) -> Self {
        let share = |limit: Count| Arc::new(Semaphore::new(limit.size().div_ceil(shares)));
        Self { requests: share(limits.requests_in_flight), streams: share(limits.streams) }
    }

    fn try_acquire(&self, is_stream: bool) -> Option<OwnedSemaphorePermit> {
        Arc::clone(if is_stream { &self.streams } else { &self.requests }).try_acquire_owned().ok()
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.gauge.dec();
    }
}
