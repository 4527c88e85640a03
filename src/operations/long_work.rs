//! Runs what takes long to compute, so that it holds up no probe, no Lease and no other caller.

use std::{
    num::NonZeroUsize,
    sync::Arc,
    time::{Duration, Instant},
};

use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

/// More threads would only take the cores from other calls.
const THREADS: usize = 4;
const THREADS_PER_CALLER: usize = 2;
const TIME_ALLOWED: Duration = Duration::from_secs(20);
const REMEMBERED_CALLERS: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

/// The threads for work that looks at the whole fleet or far ahead, and each caller's share of them.
#[derive(Debug)]
pub struct LongWork {
    threads: Arc<Semaphore>,
    /// By user name.
    shares: Mutex<LruCache<String, Arc<Semaphore>>>,
}

/// Tells work when to give up, since a thread cannot be stopped from outside.
pub struct Budget {
    abandoned: CancellationToken,
    deadline: Instant,
}

impl Default for LongWork {
    fn default() -> Self {
        Self { threads: Arc::new(Semaphore::new(THREADS)), shares: Mutex::new(LruCache::sparse(REMEMBERED_CALLERS)) }
    }
}

impl LongWork {
    /// Runs `work` when it is the caller's turn. Dropping the future gives up the turn, or ends the [`Budget`].
    pub async fn run<T: Send + 'static>(
        &self,
        caller: &str,
        work: impl FnOnce(&Budget) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let share =
            Arc::clone(self.shares.lock().get_or_insert_ref(caller, || Arc::new(Semaphore::new(THREADS_PER_CALLER))));
        let turn = (share.acquire_owned().await, Arc::clone(&self.threads).acquire_owned().await);
        let budget = Budget { abandoned: CancellationToken::new(), deadline: Instant::now() + TIME_ALLOWED };
        let _abandon_on_drop = budget.abandoned.clone().drop_guard();
        let work = move || {
            let _turn = turn;
            work(&budget)
        };
        on_own_thread(work).await
    }
}

/// Runs `work` without waiting for a turn. It is for controllers, which have few workers, and wait for no caller.
pub async fn on_own_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| Error::internal(format!("the computation failed: {error}")).caused_by(error))?
}

impl Budget {
    /// Fails once the caller has gone or the time is up. `advice` says how to ask for less.
    pub fn check(&self, advice: &str) -> Result<()> {
        if self.abandoned.is_cancelled() || Instant::now() >= self.deadline {
            return Err(Error::invalid("request", format!("takes over {TIME_ALLOWED:?} to answer; {advice}")));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn one_caller_leaves_threads_for_others_and_their_work_ends_when_they_go() {
        let long_work = Arc::new(LongWork::default());
        let (report, mut reports) = mpsc::unbounded_channel();
        let endless = |_| {
            let long_work = Arc::clone(&long_work);
            let report = report.clone();
            let work = move |budget: &Budget| {
                report.send("started").unwrap();
                while budget.check("").is_ok() {
                    std::thread::sleep(Duration::from_millis(1));
                }
                report.send("ended").unwrap();
                Ok(())
            };
            tokio::spawn(async move { long_work.run("greedy", work).await })
        };
        let calls: Vec<_> = (0..2 * THREADS).map(endless).collect();
        for _ in 0..THREADS_PER_CALLER {
            assert_eq!(reports.recv().await, Some("started"));
        }
        assert_eq!(long_work.run("other", |_| Ok(1)).await, Ok(1));
        assert!(reports.is_empty());

        calls.iter().for_each(tokio::task::JoinHandle::abort);
        for _ in 0..THREADS_PER_CALLER {
            assert_eq!(reports.recv().await, Some("ended"));
        }
    }
}
