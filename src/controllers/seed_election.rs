//! A replica is a candidate for a seed's Lease only while it reaches that seed, or it would keep out one that does.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use crate::landscape::{Connection, leadership::LeaderLease};

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// A seed that restarts moves no Lease.
const GIVE_UP_AFTER: Duration = Duration::from_secs(30);

struct WithdrawOnDrop<'a>(&'a LeaderLease);

impl Drop for WithdrawOnDrop<'_> {
    fn drop(&mut self) {
        self.0.set_candidate(false);
    }
}

/// Runs until it is dropped, and then lets go of the Lease.
pub async fn campaign(lease: Arc<LeaderLease>, seed: Arc<Connection>) {
    let _withdrawal = WithdrawOnDrop(&lease);
    let mut last_reached = None;
    loop {
        let has_a_fresh_cache = seed.staleness().contains(&None);
        if has_a_fresh_cache {
            last_reached = Some(Instant::now());
        }
        lease.set_candidate(last_reached.is_some_and(|time| time.elapsed() < GIVE_UP_AFTER));
        sleep(LOOK_INTERVAL).await;
    }
}
