//! Espalier's own limit on the rate of its requests to one cluster.

use std::time::Duration;

use leaky_bucket::RateLimiter;

/// A cluster that has been left alone may get the requests of this many seconds at once.
const BURST_SECONDS: usize = 2;
/// A request that has had no turn by then fails, so that the queue cannot grow for ever.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// From this rate on, turns are given in batches. The limiter counts time in whole milliseconds.
const BATCHES_PER_SECOND: usize = 20;

/// Gives requests their turns, in the order in which they have asked.
pub struct Throttle {
    limiter: RateLimiter,
    per_second: u32,
}

/// A request was never sent, because too many others were ahead of it. The cluster is not to blame.
#[derive(Debug, thiserror::Error)]
#[error(
    "Espalier's own limit of {per_second} requests a second to that cluster gave it no turn within {LONGEST_WAIT:?}; \
     try again, or raise limits.clusterRequestsPerSecond"
)]
pub struct Throttled {
    per_second: u32,
}

impl Throttle {
    /// A throttle that starts with a whole burst to spend.
    pub fn new(per_second: u32) -> Self {
        let rate = usize::try_from(per_second).unwrap_or(usize::MAX).max(1);
        let burst = rate.saturating_mul(BURST_SECONDS);
        let batch = rate.div_ceil(BATCHES_PER_SECOND);
        let milliseconds = batch.saturating_mul(1000).div_ceil(rate).max(1);
        let interval = Duration::from_millis(milliseconds.try_into().unwrap_or(1000));
        let limiter =
            RateLimiter::builder().fair(true).max(burst).initial(burst).refill(batch).interval(interval).build();
        Self { limiter, per_second }
    }

    /// Waits until one request may be sent.
    pub async fn wait_for_turn(&self) -> Result<(), Throttled> {
        let turn = tokio::time::timeout(LONGEST_WAIT, self.limiter.acquire_one()).await;
        turn.map_err(|_| Throttled { per_second: self.per_second })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio::time::{Instant, sleep};

    use super::*;

    /// When each of `count` requests got its turn. They ask one after the other, a millisecond apart.
    async fn turns(throttle: &Arc<Throttle>, count: usize) -> Vec<Result<Instant, Throttled>> {
        let mut requests = Vec::new();
        for _ in 0..count {
            let throttle = Arc::clone(throttle);
            requests.push(tokio::spawn(async move { throttle.wait_for_turn().await.map(|()| Instant::now()) }));
            sleep(Duration::from_millis(1)).await;
        }
        futures::future::try_join_all(requests).await.unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn the_first_to_ask_are_served_and_the_rest_hear_of_our_own_limit() {
        let throttle = Arc::new(Throttle::new(5));
        let turns = turns(&throttle, 100).await;
        let served: Vec<&Instant> = turns.iter().map_while(|turn| turn.as_ref().ok()).collect();
        assert!(served.is_sorted());
        assert!((59..=61).contains(&served.len()), "{}", served.len());
        let message = turns.last().unwrap().as_ref().unwrap_err().to_string();
        assert!(message.contains("own limit of 5") && message.contains("clusterRequestsPerSecond"), "{message}");

        // Those that gave up have used no turn, and block nobody.
        let later = Instant::now();
        throttle.wait_for_turn().await.unwrap();
        assert!(later.elapsed() <= Duration::from_millis(200));
    }

    #[tokio::test(start_paused = true)]
    async fn every_rate_is_kept() {
        for rate in [1, 7, 30, 200, 1999] {
            let throttle = Throttle::new(rate);
            let started = Instant::now();
            for _ in 0..rate * 12 {
                throttle.wait_for_turn().await.unwrap();
            }
            assert!((9.9..10.4).contains(&started.elapsed().as_secs_f64()), "{rate}: {:?}", started.elapsed());
        }
        Throttle::new(u32::MAX).wait_for_turn().await.unwrap();
    }
}
