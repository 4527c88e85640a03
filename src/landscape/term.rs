//! For how long this process may act on a job that replicas share.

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
    static CURRENT: Arc<Term>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Without a time, there is no election.
    Leading { until: Option<Instant> },
    /// With the holder's name.
    Elsewhere(String),
    /// With why nobody is known to lead.
    Vacant(String),
}

#[derive(Debug)]
pub struct Term {
    pub standing: watch::Sender<Standing>,
    is_wanted: AtomicBool,
}

impl Term {
    pub fn new(standing: Standing) -> Arc<Self> {
        Arc::new(Self { standing: watch::Sender::new(standing), is_wanted: AtomicBool::new(false) })
    }

    /// Whether this process stands for election.
    pub fn want(&self, is_wanted: bool) {
        self.is_wanted.store(is_wanted, Ordering::Relaxed);
    }

    pub fn is_wanted(&self) -> bool {
        self.is_wanted.load(Ordering::Relaxed)
    }

    /// It goes by the clock, so it is right even if the process was paused and has heard nothing since.
    pub fn is_held(&self) -> bool {
        matches!(*self.standing.borrow(), Standing::Leading { until } if until.is_none_or(|until| Instant::now() < until))
    }

    /// Abandons `work` when the term ends, and with it any request that waits for its turn or for a retry.
    pub async fn run<T>(self: &Arc<Self>, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.ended() => None,
            output = CURRENT.scope(Arc::clone(self), work) => Some(output),
        }
    }

    async fn ended(&self) {
        let mut standing = self.standing.subscribe();
        while self.is_held() {
            let Standing::Leading { until } = *standing.borrow_and_update() else { return };
            let lapse = OptionFuture::from(until.map(sleep_until));
            tokio::select! {
                Some(()) = lapse => {}
                _ = standing.changed() => {}
            }
        }
    }
}

/// Passes outside [`Term::run`], as for a caller's write.
pub(super) fn check_current() -> Result<()> {
    let is_held = CURRENT.try_with(|term| term.is_held()).unwrap_or(true);
    is_held.then_some(()).ok_or_else(|| Error::Unavailable("this replica no longer holds its Lease".into()))
}

#[cfg(test)]
mod tests {
    use std::{future::pending, time::Duration};

    use super::*;

    #[tokio::test]
    async fn work_ends_by_the_clock_even_if_nobody_says_so() {
        let term = Term::new(Standing::Leading { until: Some(Instant::now() + Duration::from_millis(10)) });
        assert_eq!(term.run(pending::<()>()).await, None);
        assert_eq!(term.run(async {}).await, None);
        term.standing.send_replace(Standing::Leading { until: None });
        assert_eq!(term.run(tokio::task::yield_now()).await, Some(()));
    }
}
