//! Keeps a cache current: discover, list, watch, and start over after any failure.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::runtime::watcher::Event;
use tokio::time::{Instant, sleep, timeout};

use super::{
    Connection,
    cache::{Cache, Entry, State},
    failure,
    stream::{self, Events, Raw},
};
use crate::{
    error::{Error, Result},
    resources::{Kind, Object},
};

const PAGE_DEADLINE: Duration = Duration::from_secs(30);
const PROBE_AFTER_SILENCE: Duration = Duration::from_secs(20);
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(10);
const ROUTINE_AFTER: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(15);

/// With a `name`, the cache holds only the objects of that name.
pub async fn keep_current<K: Object>(cluster: Arc<Connection>, cache: Arc<Cache<K>>, name: Option<String>) {
    let mut retry = FIRST_RETRY;
    loop {
        let started = Instant::now();
        let mut address = cluster.link.address.subscribe();
        let followed = tokio::select! {
            biased;
            _ = address.changed() => Err(Error::Unavailable(format!("{cluster} has a new address; try again"))),
            followed = follow(&cluster, &cache, name.as_deref()) => followed,
        };
        let Err(error) = followed else {
            cache.replace(BTreeMap::new(), State::NotServed);
            sleep(DISCOVERY_INTERVAL).await;
            continue;
        };
        // A version that has expired is routine, and one quick list makes up for it.
        if matches!(error, Error::Conflict(_)) && started.elapsed() > ROUTINE_AFTER {
            continue;
        }
        tracing::warn!(error = error.to_string(), "a watch failed and will be restarted");
        cache.mark_broken(error);
        retry = if started.elapsed() > LAST_RETRY { FIRST_RETRY } else { LAST_RETRY.min(retry * 2) };
        sleep(retry.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
    }
}

/// Returns `Ok` only if the kind is not served. kube's watcher would resume after an error, but
/// without saying when it has; a new list does say when the cache is fresh again.
async fn follow<K: Object>(cluster: &Connection, cache: &Cache<K>, name: Option<&str>) -> Result<()> {
    if !cluster.serves(&K::KIND, "").await? {
        return Ok(());
    }
    let mut events = stream::events(cluster, &K::KIND, K::WATCH, name, action(cluster, &K::KIND));
    let mut listing = None;
    loop {
        match next(cluster, &K::KIND, &mut events, listing.is_some(), &|| cache.mark_heard()).await? {
            Event::Init => listing = Some(BTreeMap::new()),
            Event::InitApply(raw) => {
                listing.get_or_insert_default().insert(raw.key.clone(), decode(cluster, &raw));
            }
            Event::InitDone => cache.replace(listing.take().unwrap_or_default(), State::Fresh),
            Event::Apply(raw) => cache.apply(raw.key.clone(), Some(decode(cluster, &raw)), raw.resource_version),
            Event::Delete(raw) => cache.apply(raw.key, None, raw.resource_version),
        }
    }
}

async fn next(
    cluster: &Connection,
    kind: &Kind,
    events: &mut Events,
    is_listing: bool,
    heard: &(dyn Fn() + Sync),
) -> Result<Event<Raw>> {
    loop {
        match timeout(if is_listing { PAGE_DEADLINE } else { PROBE_AFTER_SILENCE }, events.next()).await {
            Ok(Some(event)) => return event,
            Ok(None) => {
                return Err(Error::Unavailable(format!("cannot {}: the stream has ended", action(cluster, kind))));
            }
            Err(_) if is_listing => return Err(failure::no_answer(&action(cluster, kind), PAGE_DEADLINE)),
            // A cluster that hangs looks just like one where nothing happens.
            Err(_) => cluster.serves(kind, "").await.map(|_| heard())?,
        }
    }
}

fn decode<K: Object>(cluster: &Connection, raw: &Raw) -> Entry<K> {
    raw.decode().inspect_err(|unreadable| {
        tracing::warn!(cluster = cluster.to_string(), error = unreadable.message(), "an object is unreadable");
    })
}

fn action(cluster: &Connection, kind: &Kind) -> String {
    format!("watch {} in {cluster}", kind.plural)
}
