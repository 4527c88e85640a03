//! Turns calls away when there are too many, before they cost anything.

use std::{sync::Arc, time::Duration};

use moka::future::Cache;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    error::{Error, Result},
    metrics::Metrics,
    rate::Bucket,
    rules::limits::Limits,
};

const BURST: Duration = Duration::from_secs(2);
const REMEMBERED_CALLERS: u64 = 100_000;
const FORGET_AFTER: Duration = Duration::from_hours(24);

#[derive(Debug)]
pub struct Admission {
    limits: Limits,
    everyone: Slots,
    /// By user name.
    callers: Cache<String, Arc<(Bucket, Slots)>>,
    metrics: Arc<Metrics>,
}

#[derive(Debug)]
struct Slots {
    requests: Arc<Semaphore>,
    streams: Arc<Semaphore>,
}

/// Lasts as long as the call.
#[derive(Debug)]
pub struct Ticket {
    _slots: [OwnedSemaphorePermit; 2],
    gauge: Gauge,
}

impl Admission {
    pub fn new(limits: Limits, metrics: Arc<Metrics>) -> Self {
        let callers = Cache::builder().max_capacity(REMEMBERED_CALLERS).time_to_idle(FORGET_AFTER).build();
        Self { everyone: Slots::new(&limits, 1), limits, callers, metrics }
    }

    pub async fn admit(&self, user: &str, is_stream: bool) -> Result<Ticket> {
        let rate = self.limits.caller_requests_per_second.get();
        let new = async { Arc::new((Bucket::new(rate, BURST), Slots::new(&self.limits, 2))) };
        let (bucket, own) = &*self.callers.get_with_by_ref(user, new).await;
        if !bucket.try_take() {
            return Err(Error::TooMany(format!("one caller may send {rate} requests a second; slow down")));
        }
        let (what, gauge) =
            if is_stream { ("streams", &self.metrics.streams) } else { ("requests", &self.metrics.in_flight) };
        let slots = [
            own.take(is_stream)
                .ok_or_else(|| Error::TooMany(format!("this caller has too many {what} open; let some end")))?,
            self.everyone
                .take(is_stream)
                .ok_or_else(|| Error::Unavailable(format!("this server has too many {what} open; try again")))?,
        ];
        gauge.inc();
        Ok(Ticket { _slots: slots, gauge: gauge.clone() })
    }
}

impl Slots {
    /// With one of so many `shares` of the server's.
    fn new(limits: &Limits, shares: usize) -> Self {
        let [requests, streams] = [limits.requests_in_flight, limits.streams]
            .map(|all| Arc::new(Semaphore::new(all.size().div_ceil(shares))));
        Self { requests, streams }
    }

    fn take(&self, is_stream: bool) -> Option<OwnedSemaphorePermit> {
        Arc::clone(if is_stream { &self.streams } else { &self.requests }).try_acquire_owned().ok()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.gauge.dec();
    }
}
