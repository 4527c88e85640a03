//! Remembers a bounded number of values for a short time.

use std::{collections::HashMap, fmt, hash::Hash, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use lru::LruCache;
use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};

use crate::error::Result;

const CAPACITY: usize = 10_000;

/// A map whose entries expire a fixed time after they were stored. When it is full, the oldest goes first.
pub struct ExpiringMap<K, V> {
    lifetime: Duration,
    /// Reads do not reorder these, so they stay in the order in which they expire.
    entries: Mutex<LruCache<K, (Instant, V)>>,
}

impl<K: Hash + Eq, V: Clone> ExpiringMap<K, V> {
    /// An empty map whose entries last for `lifetime`.
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, entries: Mutex::new(LruCache::unbounded()) }
    }

    /// The value of `key`, unless it has expired.
    pub fn get(&self, key: &K) -> Option<V> {
        self.current(&self.entries.lock(), key)
    }

    /// Stores a value, in place of any that the key has.
    pub fn insert(&self, key: K, value: V) {
        self.store(&mut self.entries.lock(), key, value);
    }

    /// The value of `key`, or a `new` one. Either way its lifetime starts again.
    pub fn renew(&self, key: K, new: &dyn Fn() -> V) -> V {
        let mut entries = self.entries.lock();
        let value = self.current(&entries, &key).unwrap_or_else(new);
        self.store(&mut entries, key, value.clone());
        value
    }

    /// Forgets the value of `key`.
    pub fn remove(&self, key: &K) {
        self.entries.lock().pop(key);
    }

    fn current(&self, entries: &LruCache<K, (Instant, V)>, key: &K) -> Option<V> {
        let (stored, value) = entries.peek(key)?;
        (stored.elapsed() < self.lifetime).then(|| value.clone())
    }

    fn store(&self, entries: &mut LruCache<K, (Instant, V)>, key: K, value: V) {
        entries.put(key, (Instant::now(), value));
        let has_expired = |(_, (stored, _)): (&K, &(Instant, V))| stored.elapsed() >= self.lifetime;
        while entries.len() > CAPACITY || entries.peek_lru().is_some_and(has_expired) {
            entries.pop_lru();
        }
    }
}

impl<K, V> fmt::Debug for ExpiringMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ExpiringMap").finish_non_exhaustive()
    }
}

/// Remembers the answers to questions, and asks only once for all who have the same question at the same time.
///
/// A question that fails or is abandoned leaves no entry, so a flood of them cannot push out any answer.
pub struct AnswerCache<K, V> {
    answers: ExpiringMap<K, V>,
    pending: Mutex<HashMap<K, PendingAnswer<V>>>,
}

struct PendingAnswer<V> {
    result: Arc<OnceCell<Result<V>>>,
    waiters: usize,
}

impl<K: Hash + Eq + Clone, V: Clone> AnswerCache<K, V> {
    /// An empty cache whose answers last for `lifetime`.
    pub fn new(lifetime: Duration) -> Self {
        Self { answers: ExpiringMap::new(lifetime), pending: Mutex::default() }
    }

    /// The remembered answer for `key`, or else the result of `ask`.
    pub async fn get_or_ask<'a>(&self, key: &K, ask: &(dyn Fn() -> BoxFuture<'a, Result<V>> + Sync)) -> Result<V> {
        if let Some(answer) = self.answers.get(key) {
            return Ok(answer);
        }
        let waiter = Waiter::join(self, key);
        let ask_and_remember = async || {
            // Another caller may have finished since the look above.
            if let Some(answer) = self.answers.get(key) {
                return Ok(answer);
            }
            ask().await.inspect(|answer| self.answers.insert(key.clone(), answer.clone()))
        };
        // If the caller who asks is cancelled, the next one in line takes over.
        waiter.result.get_or_init(ask_and_remember).await.clone()
    }
}

impl<K, V> fmt::Debug for AnswerCache<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("AnswerCache").finish_non_exhaustive()
    }
}

/// One caller's share in a pending answer. Dropping it cleans up, also when the caller is cancelled.
struct Waiter<'a, K: Hash + Eq, V> {
    cache: &'a AnswerCache<K, V>,
    key: &'a K,
    result: Arc<OnceCell<Result<V>>>,
}

impl<'a, K: Hash + Eq + Clone, V> Waiter<'a, K, V> {
    fn join(cache: &'a AnswerCache<K, V>, key: &'a K) -> Self {
        let mut pending = cache.pending.lock();
        let entry = pending.entry(key.clone()).or_insert_with(|| PendingAnswer { result: Arc::default(), waiters: 0 });
        entry.waiters += 1;
        Self { cache, key, result: Arc::clone(&entry.result) }
    }
}

impl<K: Hash + Eq, V> Drop for Waiter<'_, K, V> {
    fn drop(&mut self) {
        let mut pending = self.cache.pending.lock();
        let Some(entry) = pending.get_mut(self.key).filter(|entry| Arc::ptr_eq(&entry.result, &self.result)) else {
            return;
        };
        entry.waiters -= 1;
        // A result is only for those who were waiting for it. Later callers must not find a failure here.
        if entry.waiters == 0 || self.result.initialized() {
            pending.remove(self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures::{FutureExt, future::join_all};
    use tokio::time::sleep;

    use super::*;
    use crate::error::Error;

    const LIFETIME: Duration = Duration::from_secs(5);
    const LATENCY: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn callers_share_one_answer_until_it_expires() {
        let cache = AnswerCache::new(LIFETIME);
        let questions = AtomicUsize::new(0);
        let ask = || sleep(LATENCY).map(|()| Ok(questions.fetch_add(1, Ordering::Relaxed))).boxed();
        assert_eq!(join_all([0; 3].map(|_| cache.get_or_ask(&1, &ask))).await, [Ok(0), Ok(0), Ok(0)]);
        sleep(Duration::from_secs(4)).await;
        assert_eq!(cache.get_or_ask(&1, &ask).await, Ok(0));
        sleep(Duration::from_secs(1)).await;
        assert_eq!(cache.get_or_ask(&1, &ask).await, Ok(1), "a read must not prolong an answer");
    }

    #[tokio::test(start_paused = true)]
    async fn failed_and_abandoned_questions_leave_nothing_and_push_out_nothing() {
        let cache = AnswerCache::new(LIFETIME);
        cache.get_or_ask(&0, &|| async { Ok(7) }.boxed()).await.unwrap();
        for key in 1..=CAPACITY {
            cache.get_or_ask(&key, &|| async { Err(Error::too_many("no")) }.boxed()).await.unwrap_err();
            assert!(cache.get_or_ask(&key, &|| std::future::pending().boxed()).now_or_never().is_none());
        }
        assert!(cache.pending.lock().is_empty());
        assert_eq!([0, 1].map(|key| cache.answers.get(&key)), [Some(7), None]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_waiter_takes_over_from_a_caller_who_has_gone() {
        let cache = AnswerCache::new(LIFETIME);
        let ask = || sleep(LATENCY).map(|()| Ok(7)).boxed();
        let impatient = tokio::time::timeout(LATENCY / 2, cache.get_or_ask(&1, &ask));
        let (gone, answer) = tokio::join!(biased; impatient, cache.get_or_ask(&1, &ask));
        assert!(gone.is_err());
        assert_eq!(answer, Ok(7));
    }

    #[tokio::test(start_paused = true)]
    async fn the_map_is_bounded_and_keeps_what_is_renewed() {
        let map = ExpiringMap::new(LIFETIME);
        for key in 0..=CAPACITY {
            map.insert(key, key);
            assert_eq!(map.renew(0, &|| 1), 0);
        }
        assert_eq!([0, 1, 2].map(|key| map.get(&key)), [Some(0), None, Some(2)]);
        sleep(LIFETIME).await;
        assert_eq!(map.renew(0, &|| 1), 1);
        assert_eq!(map.entries.lock().len(), 1);
    }
}
