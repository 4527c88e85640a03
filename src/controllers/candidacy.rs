//! A replica stands for a seed's Lease only while it reaches that seed, or it would keep out one that does.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use crate::landscape::{Connection, term::Term};

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// A seed that restarts moves no Lease.
const GIVE_UP_AFTER: Duration = Duration::from_secs(30);

struct Candidate(Arc<Term>);

impl Drop for Candidate {
    fn drop(&mut self) {
        self.0.want(false);
    }
}

/// Runs until it is dropped, and then lets go of the Lease.
pub async fn stand(term: Arc<Term>, seed: Arc<Connection>) {
    let (candidate, mut last_reached) = (Candidate(term), None);
    loop {
        if seed.staleness().contains(&None) {
            last_reached = Some(Instant::now());
        }
        candidate.0.want(last_reached.is_some_and(|time| time.elapsed() < GIVE_UP_AFTER));
        sleep(LOOK_INTERVAL).await;
    }
}
