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
/// Memory is counted in blocks, and a part of one is free. So a small call never waits behind a large one.
const BLOCK_BYTES: usize = 32 * 1024;

/// Counts the calls of each caller and of the whole server against their limits.
#[derive(Debug)]
pub struct Limiter {
    limits: Limits,
    everyone: Arc<Capacity>,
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

/// What calls may use at once.
#[derive(Debug)]
struct Capacity {
    requests: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    /// The memory of [`Pool::Anyone`].
    for_anyone: Memory,
    /// The memory of [`Pool::Authorised`].
    for_authorised: Memory,
    /// The memory for decoded requests. It is apart, so that bodies cannot take what they wait for.
    decoded: Memory,
}

/// A number of blocks, and those of them that are free.
#[derive(Debug)]
struct Memory {
    blocks: u32,
    free: Arc<Semaphore>,
}

/// The memory for bytes on their way in or out. There are two, so that callers without rights cannot fail a list.
#[derive(Clone, Copy, Debug)]
pub enum Pool {
    /// For what any valid token can cause: a body, or the answer to a call that needs no right.
    Anyone,
    /// For the answers to calls that need a right.
    Authorised,
}

/// Holds a call's place until it is dropped.
#[derive(Debug)]
pub struct Permit {
    _places: [OwnedSemaphorePermit; 2],
    own: Arc<CallerShare>,
    everyone: Arc<Capacity>,
    gauge: Gauge,
}

/// Holds memory until it is dropped.
#[derive(Debug, Default)]
pub struct Reservation {
    blocks: u32,
    held: Vec<OwnedSemaphorePermit>,
}

impl Limiter {
    /// Starts with no call open.
    pub fn new(limits: Limits, metrics: Arc<Metrics>) -> Self {
        let callers = Mutex::new(LruCache::sparse(REMEMBERED_CALLERS));
        Self { everyone: Arc::new(Capacity::new(&limits, 1)), limits, callers, metrics }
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
        Ok(Permit { _places: [own, shared], own: share, everyone: Arc::clone(&self.everyone), gauge: gauge.clone() })
    }
}

impl Capacity {
    /// The server's limits, divided by `shares`.
    fn new(limits: &Limits, shares: u32) -> Self {
        let semaphore = |permits: u32| Arc::new(Semaphore::new(Count::new(permits).size()));
        let share = |limit: Count| semaphore(limit.get().div_ceil(shares));
        let memory = |parts: usize| {
            let blocks = blocks_in(limits.memory_in_flight_bytes.size() / parts).div_ceil(shares).max(1);
            Memory { blocks, free: semaphore(blocks) }
        };
        Self {
            requests: share(limits.requests_in_flight),
            streams: share(limits.streams),
            for_anyone: memory(4),
            for_authorised: memory(4),
            decoded: memory(2),
        }
    }

    fn in_transit(&self, pool: Pool) -> &Memory {
        match pool {
            Pool::Anyone => &self.for_anyone,
            Pool::Authorised => &self.for_authorised,
        }
    }

    fn try_acquire(&self, is_stream: bool) -> Option<OwnedSemaphorePermit> {
        Arc::clone(if is_stream { &self.streams } else { &self.requests }).try_acquire_owned().ok()
    }
}

impl Permit {
    /// Makes `reservation` cover a body of this size, or says that there is no room. It never waits.
    pub fn hold_in_transit(&self, pool: Pool, reservation: &mut Reservation, bytes: usize) -> Result<()> {
        let missing = self.own.capacity.in_transit(pool).blocks_for(bytes).saturating_sub(reservation.blocks);
        if missing == 0 {
            return Ok(());
        }
        let take =
            |capacity: &Capacity| Arc::clone(&capacity.in_transit(pool).free).try_acquire_many_owned(missing).ok();
        let Some(own) = take(&self.own.capacity) else {
            return Err(Error::too_many("this caller has too many large requests and answers under way; let some end"));
        };
        let Some(shared) = take(&self.everyone) else {
            return Err(Error::unavailable("this server has too many large requests and answers under way; try again"));
        };
        reservation.held.extend([own, shared]);
        reservation.blocks += missing;
        Ok(())
    }

    /// Waits until a request of this decoded size fits. A caller's requests queue behind their own first, so that
    /// others wait for at most one share of them.
    pub async fn reserve_decoded(&self, bytes: usize) -> Reservation {
        let blocks = self.own.capacity.decoded.blocks_for(bytes);
        let mut held = Vec::new();
        if blocks > 0 {
            for capacity in [&self.own.capacity, &self.everyone] {
                // The semaphores are never closed.
                held.extend(Arc::clone(&capacity.decoded.free).acquire_many_owned(blocks).await.ok());
            }
        }
        Reservation { blocks, held }
    }
}

impl Memory {
    /// What is within the limits on one request is always served, if need be with the caller's whole share.
    fn blocks_for(&self, bytes: usize) -> u32 {
        blocks_in(bytes).min(self.blocks)
    }
}

fn blocks_in(bytes: usize) -> u32 {
    (bytes / BLOCK_BYTES).try_into().unwrap_or(u32::MAX)
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.gauge.dec();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1024 * 1024;

    fn limiter() -> Limiter {
        Limiter::new(Limits { memory_in_flight_bytes: Count::new(32 << 20), ..Limits::default() }, Arc::default())
    }

    #[test]
    fn bodies_in_transit_have_a_total_of_which_one_caller_gets_half() {
        let limiter = limiter();
        let hold = |user, bytes| {
            let mut reservation = Reservation::default();
            limiter
                .admit(user, false)
                .unwrap()
                .hold_in_transit(Pool::Anyone, &mut reservation, bytes)
                .map(|()| reservation)
        };
        let first = hold("a", 4 * MIB).unwrap();
        assert!(matches!(hold("a", MIB), Err(Error::TooMany(_))));
        let _second = hold("b", 4 * MIB).unwrap();
        assert!(matches!(hold("c", MIB), Err(Error::Unavailable(_))));
        assert!(hold("a", 1000).is_ok());
        let reader = limiter.admit("c", false).unwrap();
        assert!(reader.hold_in_transit(Pool::Authorised, &mut Reservation::default(), MIB).is_ok());
        drop(first);
        assert!(hold("c", MIB).is_ok());
    }

    #[test]
    fn a_large_request_waits_for_its_callers_others_and_holds_up_nobody_else() {
        use futures::FutureExt;
        let limiter = limiter();
        let [greedy, other] = ["a", "b"].map(|user| limiter.admit(user, false).unwrap());
        let first = greedy.reserve_decoded(100 * MIB).now_or_never().unwrap();
        let mut second = Box::pin(greedy.reserve_decoded(MIB));
        assert!((&mut second).now_or_never().is_none());
        assert!(greedy.reserve_decoded(1000).now_or_never().is_some());
        assert!(other.reserve_decoded(4 * MIB).now_or_never().is_some());
        drop(first);
        assert!(second.now_or_never().is_some());
    }
}
