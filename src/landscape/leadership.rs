//! Whether this process may act on a job that replicas share, and for how long.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use futures::future::OptionFuture;
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

use crate::error::{Error, Result};

tokio::task_local! {
    static CURRENT: Arc<LeaderLease>;
}

/// Who leads one job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leadership {
    /// This process leads, until that time unless it renews the Lease. Without a time, there is no election.
    Leading { until: Option<Instant> },
    /// The replica of this name leads.
    Elsewhere(String),
    /// Nobody is known to lead, for this reason.
    Vacant(String),
}

/// One leader Lease, as this process knows it. The election keeps it current, and controllers act under it.
#[derive(Debug)]
pub struct LeaderLease {
    pub leadership: watch::Sender<Leadership>,
    is_candidate: AtomicBool,
}

impl LeaderLease {
    /// A Lease for which this process is no candidate yet.
    pub fn new(leadership: Leadership) -> Arc<Self> {
        Arc::new(Self { leadership: watch::Sender::new(leadership), is_candidate: AtomicBool::new(false) })
    }

    /// Has the election try to acquire the Lease, or release it.
    pub fn set_candidate(&self, is_candidate: bool) {
        self.is_candidate.store(is_candidate, Ordering::Relaxed);
    }

    /// Whether this process wants to lead.
    pub fn is_candidate(&self) -> bool {
        self.is_candidate.load(Ordering::Relaxed)
    }

    /// Whether this process leads. It goes by the clock, so it is right even after the process was paused.
    pub fn is_leader(&self) -> bool {
        match *self.leadership.borrow() {
            Leadership::Leading { until } => until.is_none_or(|until| Instant::now() < until),
            Leadership::Elsewhere(_) | Leadership::Vacant(_) => false,
        }
    }

    /// Runs `work`, and abandons it when leadership ends, with any request that waits for its turn or for a retry.
    pub async fn while_leading<T>(self: &Arc<Self>, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.lost() => None,
            output = CURRENT.scope(Arc::clone(self), work) => Some(output),
        }
    }

    async fn lost(&self) {
        let mut leadership = self.leadership.subscribe();
        while self.is_leader() {
            let Leadership::Leading { until } = *leadership.borrow_and_update() else { return };
            let lapse = OptionFuture::from(until.map(sleep_until));
            tokio::select! {
                Some(()) = lapse => {}
                _ = leadership.changed() => {}
            }
        }
    }
}

/// The last check before a write. It passes outside [`LeaderLease::while_leading`], as for a caller's write.
pub(super) fn check_current() -> Result<()> {
    let may_act = CURRENT.try_with(|lease| lease.is_leader()).unwrap_or(true);
    may_act.then_some(()).ok_or_else(|| Error::unavailable("this replica no longer holds its Lease"))
}

#[cfg(test)]
mod tests {
    use std::{future::pending, time::Duration};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn work_ends_by_the_clock_even_if_nobody_says_so() {
        let lease = LeaderLease::new(Leadership::Leading { until: Some(Instant::now() + Duration::from_secs(10)) });
        assert_eq!(lease.while_leading(pending::<()>()).await, None);
        assert_eq!(lease.while_leading(async {}).await, None);
        lease.leadership.send_replace(Leadership::Leading { until: None });
        assert_eq!(lease.while_leading(tokio::task::yield_now()).await, Some(()));
    }
}
