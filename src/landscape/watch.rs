//! Keeps a cache current: discover, list, watch, and start over after any failure.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::{Client, runtime::watcher::Event};
use tokio::time::{Instant, sleep, timeout};

use super::{
    cache::{AnyEntry, CacheState, UntypedCache, ViewType},
    failure,
    link::Link,
    stream::{self, Events, Raw, WatchRequest},
};
use crate::error::{Error, Result};

const PAGE_DEADLINE: Duration = Duration::from_secs(30);
const PROBE_AFTER_SILENCE: Duration = Duration::from_secs(20);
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

impl Watcher {
    /// Runs until it is dropped.
    pub async fn keep_current(self) {
        let mut retry = FIRST_RETRY;
        let mut expiries = 0;
        loop {
            let started = Instant::now();
            let Err(error) = self.follow_until_moved().await else {
                self.cache.replace(BTreeMap::new(), CacheState::NotServed);
                sleep(DISCOVERY_INTERVAL).await;
                continue;
            };
            let had_recovered = started.elapsed() > RECOVERED_AFTER;
            expiries = if had_recovered { 0 } else { expiries };
            // One quick list makes up for a version that has expired.
            if matches!(error, Error::Conflict(_)) && expiries < ROUTINE_EXPIRIES {
                sleep(FIRST_RETRY * expiries).await;
                expiries += 1;
                continue;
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
    async fn follow_until_moved(&self) -> Result<()> {
        let mut address = self.link.address.subscribe();
        tokio::select! {
            biased;
            _ = address.changed() => {
                Err(Error::unavailable(format!("{} has a new address; try again", self.link.cluster)))
            }
            followed = self.follow() => followed,
        }
    }

    /// Returns `Ok` only if the kind is not served. kube's watcher would resume after an error, but
    /// without saying when it has; a new list does say when the cache is fresh again.
    async fn follow(&self) -> Result<()> {
        if !self.is_served().await? {
            return Ok(());
        }
        let request = WatchRequest {
            kind: self.cache.kind(),
            watch: self.view.watch,
            name: self.name.as_deref(),
            timeout: self.link.watch_timeout,
        };
        let mut events = stream::events(self.client.clone(), &request, self.action());
        let mut listing = None;
        loop {
            match self.next_event(&mut events, listing.is_some()).await? {
                Event::Init => listing = Some(BTreeMap::new()),
                Event::InitApply(raw) => {
                    listing.get_or_insert_default().insert(raw.key.clone(), self.decode(&raw));
                }
                Event::InitDone => self.cache.replace(listing.take().unwrap_or_default(), CacheState::Fresh),
                Event::Apply(raw) => self.cache.apply(raw.key.clone(), Some(self.decode(&raw)), raw.resource_version),
                Event::Delete(raw) => self.cache.apply(raw.key, None, raw.resource_version),
            }
        }
    }

    async fn next_event(&self, events: &mut Events, is_listing: bool) -> Result<Event<Raw>> {
        let patience = if is_listing { PAGE_DEADLINE } else { PROBE_AFTER_SILENCE };
        loop {
            match timeout(patience, events.next()).await {
                Ok(Some(event)) => return event,
                Ok(None) => return Err(Error::unavailable(format!("cannot {}: the stream has ended", self.action()))),
                Err(_) if is_listing => return Err(failure::no_answer(&self.action(), PAGE_DEADLINE)),
                // A cluster that hangs looks just like one where nothing happens.
                Err(_) => {
                    self.is_served().await?;
                    self.cache.mark_heard();
                }
            }
        }
    }

    async fn is_served(&self) -> Result<bool> {
        self.link.serves(self.cache.kind(), "", None).await
    }

    fn decode(&self, raw: &Raw) -> AnyEntry {
        self.cache.decode(&raw.key, raw.text())
    }

    fn action(&self) -> String {
        format!("watch {} in {}", self.cache.kind().plural, self.link.cluster)
    }
}
