//! Keeps a cache current: discover, list, watch, and resume the watch after a failure.

use std::{collections::BTreeMap, convert::Infallible, pin::pin, sync::Arc, time::Duration};

use futures::{TryStreamExt, stream};
use kube::Client;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{
    cache::{AnyEntry, CacheState, UntypedCache, ViewType},
    link::Link,
    stream::{Change, Collection, watch_length},
};
use crate::{
    error::{Error, Result},
    resources::Key,
};

const PROBE_AFTER_SILENCE: Duration = Duration::from_secs(20);
/// A watch that is silent for this much longer than it should last has lost its connection.
const END_OF_WATCH_MARGIN: Duration = Duration::from_secs(5);
/// etcd keeps its history for this long. After a longer outage, the same address may also be a cluster that was rebuilt.
const LONGEST_RESUMED_OUTAGE: Duration = Duration::from_mins(5);
/// The length of each watch that fetches missed changes. One that brings none shows that none is left.
const CATCH_UP_ROUND: Duration = Duration::from_secs(1);
/// After this many tries, a change may be one that can never be delivered. A list gets past it.
const CATCH_UP_TRIES: u32 = 2;
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(10);
/// A watch ends when its version has expired, also right after a kind is first served. That is no failure, unless it
/// happens this often in a row.
const ROUTINE_EXPIRIES: u32 = 5;

/// The failure of a watch that has lasted this long starts the backoff over.
const RECOVERED_AFTER: Duration = Duration::from_secs(15);
const FIRST_RETRY: Duration = Duration::from_millis(250);

/// How much depends on a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Importance {
    /// Something reads it.
    Required,
    /// The server works without it, and an installation may lack the right to watch it.
    Optional,
}

impl Importance {
    /// An optional watch that has never worked most likely lacks its right, which stays so until someone acts.
    fn longest_retry(self, has_synced: bool) -> Duration {
        match self {
            Self::Optional if !has_synced => Duration::from_mins(5),
            Self::Required | Self::Optional => Duration::from_secs(15),
        }
    }
}

/// The watch behind one cache.
#[derive(Clone)]
pub struct Watcher {
    pub link: Arc<Link>,
    pub client: Client,
    pub cache: Arc<UntypedCache>,
    pub view: ViewType,
    /// With a name, the cache holds only the objects of that name.
    pub name: Option<String>,
    pub importance: Importance,
}

/// The point in a cluster's history that a cache has reached.
struct Position {
    resource_version: String,
    /// When the cluster last answered.
    heard: Instant,
    /// How often the cluster has answered, and yet has not delivered the changes after this point.
    failed_catch_ups: u32,
}

impl Position {
    fn new(resource_version: String) -> Self {
        Self { resource_version, heard: Instant::now(), failed_catch_ups: 0 }
    }

    /// Kubernetes' own API servers count their versions up. Another's may not be a number.
    fn number(&self) -> Option<u64> {
        self.resource_version.parse().ok()
    }

    /// A version goes back when etcd is restored from a backup.
    fn is_ahead_of(&self, cluster: &Self) -> bool {
        self.number().zip(cluster.number()).is_some_and(|(ours, clusters)| ours > clusters)
    }

    fn is_worth_resuming(&self) -> bool {
        self.heard.elapsed() < LONGEST_RESUMED_OUTAGE && self.failed_catch_ups < CATCH_UP_TRIES
    }
}

impl Watcher {
    /// Runs until it is dropped.
    pub async fn keep_current(self) {
        let mut retry = FIRST_RETRY;
        let mut expiries = 0;
        let mut position = None;
        let mut address = self.link.address.subscribe();
        loop {
            let started = Instant::now();
            // Another address may be another cluster, in whose history the position means nothing.
            if address.borrow_and_update().has_changed() {
                position = None;
            }
            let Err(error) = self.follow_until_moved(&mut position).await else {
                position = None;
                self.cache.replace(BTreeMap::new(), CacheState::NotServed);
                sleep(DISCOVERY_INTERVAL).await;
                continue;
            };
            let had_recovered = started.elapsed() > RECOVERED_AFTER;
            expiries = if had_recovered { 0 } else { expiries };
            if matches!(error, Error::Conflict(_)) {
                // One quick list makes up for a version that has expired.
                position = None;
                if expiries < ROUTINE_EXPIRIES {
                    sleep(FIRST_RETRY * expiries).await;
                    expiries += 1;
                    continue;
                }
            }
            self.report(error);

            let longest_retry = self.importance.longest_retry(self.cache.states().borrow().has_synced());
            retry = if had_recovered { FIRST_RETRY } else { longest_retry.min(retry * 2) };
            sleep(retry.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        }
    }

    /// An optional watch logs only the first of a series of failures.
    fn report(&self, error: Error) {
        let was_broken = matches!(*self.cache.states().borrow(), CacheState::Broken { .. });
        if self.importance == Importance::Required || !was_broken {
            tracing::warn!(error = error.to_string(), "a watch failed and will be restarted");
        }
        self.cache.mark_broken(error);
    }

    /// Like [`Self::follow`], and fails when the cluster gets a new address.
    async fn follow_until_moved(&self, position: &mut Option<Position>) -> Result<()> {
        let mut address = self.link.address.subscribe();
        tokio::select! {
            biased;
            _ = address.changed() => {
                Err(Error::unavailable(format!("{} has a new address; try again", self.link.cluster)))
            }
            followed = self.follow(position) => followed,
        }
    }

    /// Makes the cache fresh, and keeps it so. Returns `Ok` only if the kind is not served.
    async fn follow(&self, position: &mut Option<Position>) -> Result<()> {
        let kind = self.cache.kind();
        if !self.link.discover_for_cache(kind, Duration::ZERO).await?.is_served {
            return Ok(());
        }
        let objects =
            Collection::new(self.client.clone(), &self.link.cluster, kind, self.view.watch, self.name.as_deref());
        let resumed = match position.as_mut().filter(|last| last.is_worth_resuming()) {
            Some(last) => self.resume(&objects, last).await?,
            None => None,
        };
        *position = None;
        let reached = match resumed {
            Some(reached) => reached,
            None => self.list(&objects).await?,
        };
        match self.watch(&objects, position.insert(reached)).await? {}
    }

    async fn list(&self, objects: &Collection) -> Result<Position> {
        let mut listed = BTreeMap::new();
        let version = objects.list(&mut |raw| drop(listed.insert(raw.key.clone(), self.cache.decode(raw)))).await?;
        self.cache.replace(listed, CacheState::Fresh);
        Ok(Position::new(version))
    }

    /// Fetches the changes since `last`. Returns `None` if that cannot be trusted, so that the objects must be listed.
    async fn resume(&self, objects: &Collection, last: &mut Position) -> Result<Option<Position>> {
        let goal = Position::new(objects.current_version().await?);
        if last.number().is_none() || goal.number().is_none() || last.is_ahead_of(&goal) {
            return Ok(None);
        }
        let reached = self.catch_up(objects, last, &goal).await;
        reached.inspect_err(|_| last.failed_catch_ups += 1).map(Some)
    }

    /// Applies the changes since `last` all at once, and makes the cache fresh.
    ///
    /// A watch does not say when it has caught up. That is known once it has reached `goal`, which is the version that
    /// the cluster had when this began, or once a whole round has brought no change.
    async fn catch_up(&self, objects: &Collection, last: &Position, goal: &Position) -> Result<Position> {
        let mut reached = Position::new(last.resource_version.clone());
        let mut missed = BTreeMap::new();
        while reached.number() < goal.number() {
            let before = reached.number();
            let mut changes = objects.watch(&reached.resource_version, CATCH_UP_ROUND).await?;
            let answered = Instant::now();
            while reached.number() < goal.number() {
                let next = timeout(CATCH_UP_ROUND + END_OF_WATCH_MARGIN, changes.try_next()).await;
                let Some(change) = next.map_err(|_| self.broke_off())?? else { break };
                reached = Position::new(change.resource_version().to_owned());
                missed.extend(self.decode(change));
            }
            if reached.number() == before {
                // The server's clock has started before its answer arrived, so a whole round seems shorter here.
                if answered.elapsed() < CATCH_UP_ROUND / 2 {
                    return Err(self.broke_off());
                }
                break;
            }
        }
        self.cache.resume(missed, reached.number().unwrap_or_default());
        Ok(reached)
    }

    /// Applies each change, and renews the watch whenever it ends.
    async fn watch(&self, objects: &Collection, position: &mut Position) -> Result<Infallible> {
        let length = watch_length(self.link.watch_timeout);
        loop {
            let started = Instant::now();
            self.watch_once(objects, position, length).await?;
            let has_ended_on_time = started.elapsed().abs_diff(length) < END_OF_WATCH_MARGIN;
            // An API server accepts a watch from a version that it has not reached, and stays silent.
            if !has_ended_on_time && position.is_ahead_of(&Position::new(objects.current_version().await?)) {
                let cluster = &self.link.cluster;
                return Err(Error::conflict(format!("the resource version of {cluster} has gone back; try again")));
            }
            // Something on the way may end each watch at once.
            sleep_until(started + FIRST_RETRY).await;
        }
    }

    /// Applies the changes of one request, until it ends or has been silent for longer than it should last.
    async fn watch_once(&self, objects: &Collection, position: &mut Position, length: Duration) -> Result<()> {
        let version = position.resource_version.clone();
        // As one stream, so that the cluster is also probed while the request waits for its answer.
        let mut changes = pin!(stream::once(objects.watch(&version, length)).try_flatten());
        let mut give_up_at = Instant::now() + length + END_OF_WATCH_MARGIN;
        loop {
            let probe_at = position.heard + PROBE_AFTER_SILENCE;
            let probe = async {
                sleep_until(probe_at).await;
                self.probe().await
            };
            let change = tokio::select! {
                biased;
                change = changes.try_next() => change?,
                // A probe that is due first runs to its end.
                () = sleep_until(give_up_at), if give_up_at <= probe_at => None,
                heard = probe => {
                    position.heard = heard?;
                    continue;
                }
            };
            let Some(change) = change else { return Ok(()) };
            *position = Position::new(change.resource_version().to_owned());
            give_up_at = position.heard + length + END_OF_WATCH_MARGIN;
            if let Some((key, entry)) = self.decode(change) {
                self.cache.apply(key, entry, position.number().unwrap_or_default());
            }
        }
    }

    /// A cluster that hangs looks just like one where nothing happens. Returns when it has last answered.
    async fn probe(&self) -> Result<Instant> {
        let discovered = self.link.discover_for_cache(self.cache.kind(), PROBE_AFTER_SILENCE).await?;
        self.cache.mark_heard(discovered.time);
        Ok(discovered.at)
    }

    /// The entry that a change stores, or `None` in its place if it deletes one.
    fn decode(&self, change: Change) -> Option<(Key, Option<AnyEntry>)> {
        match change {
            Change::Stored(raw) => Some((raw.key.clone(), Some(self.cache.decode(raw)))),
            Change::Deleted(raw) => Some((raw.key, None)),
            Change::Bookmark(_) => None,
        }
    }

    fn broke_off(&self) -> Error {
        let (kinds, cluster) = (&self.cache.kind().plural, &self.link.cluster);
        Error::unavailable(format!("cannot watch {kinds} in {cluster}: the watch broke off; check the way to it"))
    }
}
