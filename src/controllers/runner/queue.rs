//! The keys that wait for a reconcile, now or later.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use tokio::time::Instant;
use tokio_util::time::{DelayQueue, delay_queue};

use crate::resources::Key;

/// A longer wait is split: the reconcile in between finds that nothing is due yet. It must exceed
/// two days, or it would cut short the wait for tomorrow's place in a maintenance window.
const LONGEST_TIMER: Duration = Duration::from_hours(7 * 24);
/// An empty queue keeps room for this many keys.
const USUAL_DEPTH: usize = 64;

/// A controller's work queue. It holds a key at most once, and never hands out one that is being worked on.
///
/// Several controllers have the whole fleet in theirs, so the collections share each key.
#[derive(Debug, Default)]
pub struct Queue {
    ready: VecDeque<Arc<Key>>,
    /// Keys that are ready, or will be when their current reconcile ends.
    wanted: HashSet<Arc<Key>>,
    running: HashSet<Arc<Key>>,
    timers: DelayQueue<Arc<Key>>,
    timer_of: HashMap<Arc<Key>, delay_queue::Key>,
}

impl Queue {
    /// Makes a key ready. One that is being worked on becomes ready when that ends.
    pub fn add(&mut self, key: impl Into<Arc<Key>>) {
        let key = key.into();
        if self.wanted.insert(Arc::clone(&key)) && !self.running.contains(&key) {
            self.ready.push_back(key);
        }
    }

    /// Makes a key ready after `delay`, unless it has a timer that ends sooner.
    pub fn add_within(&mut self, key: impl Into<Arc<Key>>, delay: Duration) {
        let key = key.into();
        let deadline = Instant::now() + delay.min(LONGEST_TIMER);
        match self.timer_of.get(&key) {
            Some(timer) if self.timers.deadline(timer) <= deadline => {}
            Some(timer) => self.timers.reset_at(timer, deadline),
            None => {
                self.timer_of.insert(Arc::clone(&key), self.timers.insert_at(key, deadline));
            }
        }
    }

    /// Waits for the next timer and adds its key. Returns `None` at once if there is no timer.
    pub async fn next_timer(&mut self) -> Option<()> {
        let key = self.timers.next().await?.into_inner();
        self.timer_of.remove(&key);
        self.add(key);
        Some(())
    }

    /// Drops the keys that are ready. Timers and running keys stay.
    pub fn forget_waiting(&mut self) {
        self.ready.clear();
        self.wanted.clear();
    }

    /// How many keys wait for a worker.
    pub fn depth(&self) -> usize {
        self.ready.len()
    }

    /// Takes the key that has waited longest, and cancels its timer. It counts as running until [`Self::finish`].
    pub fn start_next(&mut self) -> Option<Arc<Key>> {
        let key = self.ready.pop_front()?;
        self.wanted.remove(&key);
        if self.ready.is_empty() {
            // They held the whole fleet during the first round.
            self.ready.shrink_to(USUAL_DEPTH);
            self.wanted.shrink_to(USUAL_DEPTH);
        }
        self.running.insert(Arc::clone(&key));
        if let Some(timer) = self.timer_of.remove(&key) {
            self.timers.try_remove(&timer);
        }
        Some(key)
    }

    /// Ends the work on a key. It comes back at once if it was added meanwhile, and otherwise after `requeue_after`.
    pub fn finish(&mut self, key: Arc<Key>, requeue_after: Option<Duration>) {
        self.running.remove(&key);
        if self.wanted.contains(&key) {
            self.ready.push_back(key);
        } else if let Some(delay) = requeue_after {
            self.add_within(key, delay);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_key_that_changes_while_it_runs_runs_once_more_afterwards() {
        let mut queue = Queue::default();
        let key = Arc::new(Key::new("a", "b"));
        queue.add(key.clone());
        queue.add(key.clone());
        assert_eq!([queue.start_next(), queue.start_next()], [Some(key.clone()), None]);
        queue.add(key.clone());
        queue.add(key.clone());
        assert_eq!(queue.start_next(), None);
        queue.finish(key.clone(), None);
        assert_eq!([queue.start_next(), queue.start_next()], [Some(key), None]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_wait_for_the_day_after_tomorrow_is_not_cut_short() {
        let mut queue = Queue::default();
        let key = Arc::new(Key::new("a", "b"));
        let wait = Duration::from_hours(48);
        let started = Instant::now();
        queue.finish(key.clone(), Some(wait));
        queue.next_timer().await.unwrap();
        assert_eq!(started.elapsed().as_secs(), wait.as_secs());
        assert_eq!(queue.start_next(), Some(key));
        assert_eq!(queue.next_timer().await, None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_does_not_put_off_its_reconcile_and_is_not_lost_during_one() {
        let mut queue = Queue::default();
        let key = Arc::new(Key::new("a", "b"));
        let fold = Duration::from_secs(3);
        queue.add(key.clone());
        queue.start_next();
        queue.add_within(key.clone(), fold);
        let deadline = queue.timers.deadline(&queue.timer_of[&key]);
        queue.add_within(key.clone(), fold * 2);
        queue.finish(key.clone(), Some(Duration::MAX));
        assert_eq!((queue.timers.len(), queue.timers.deadline(&queue.timer_of[&key])), (1, deadline));
    }

    #[tokio::test(start_paused = true)]
    async fn an_early_wake_replaces_the_timer() {
        let mut queue = Queue::default();
        let key = Arc::new(Key::new("a", "b"));
        queue.finish(key.clone(), Some(Duration::MAX));
        assert_eq!(queue.timers.len(), 1);
        queue.add(key.clone());
        assert_eq!(queue.start_next(), Some(key));
        assert!(queue.timers.is_empty());
    }
}
