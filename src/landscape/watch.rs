//! Keeps a cache current: discover, list, watch, and start over after any failure.

use std::{borrow::Cow, collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Resource,
    core::{DynamicResourceScope, ObjectMeta},
    runtime::watcher::{self, Event},
};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};

use super::{
    Connection,
    cache::{Cache, Entry, State},
    failure,
};
use crate::{
    error::{Error, Result},
    resources::{Key, Object, Watch, decode_text},
};

/// Small pages keep the peak of memory low while a list is decoded.
const PAGE_SIZE: u32 = 100;
const PAGE_DEADLINE: Duration = Duration::from_secs(30);
/// A watch that has been silent for this long is renewed.
const WATCH_SECONDS: u32 = 120;
const PROBE_AFTER_SILENCE: Duration = Duration::from_secs(20);
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(15);

/// With a `name`, the cache holds only the objects of that name.
pub async fn keep_current<K: Object>(cluster: Arc<Connection>, cache: Arc<Cache<K>>, name: Option<String>) {
    let mut retry = FIRST_RETRY;
    loop {
        let started = Instant::now();
        let Err(error) = follow(&cluster, &cache, name.as_deref()).await else {
            cache.replace(BTreeMap::new(), State::NotServed);
            sleep(DISCOVERY_INTERVAL).await;
            continue;
        };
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
    let client = cluster.client.clone();
    let config = watcher::Config::default().page_size(PAGE_SIZE).timeout(WATCH_SECONDS);
    let (api, config) = match (K::WATCH, name) {
        (Watch::Named(name), _) | (_, Some(name)) => {
            (Api::all(client), config.fields(&format!("metadata.name={name}")))
        }
        (Watch::All | Watch::MetadataOnly, None) => (Api::<Watched<K>>::all(client), config),
        (Watch::InNamespace(namespace), None) => (Api::namespaced_with(client, namespace, &()), config),
    };
    let action = format!("watch {} in {cluster}", K::KIND.plural);
    let mut events = pin!(watcher::watcher(api, config));
    let mut listing = None;
    loop {
        let event = if listing.is_some() {
            timeout(PAGE_DEADLINE, events.next()).await.map_err(|_| failure::no_answer(&action, PAGE_DEADLINE))?
        } else if let Ok(event) = timeout(PROBE_AFTER_SILENCE, events.next()).await {
            event
        } else {
            // A cluster that hangs looks just like one where nothing happens.
            cluster.serves(&K::KIND, "").await?;
            continue;
        };
        let event = event.ok_or_else(|| Error::Unavailable(format!("cannot {action}: the stream has ended")))?;
        match event.map_err(|error| explain(&action, error))? {
            Event::Init => listing = Some(BTreeMap::new()),
            Event::InitApply(object) => {
                object.report_if_unreadable(cluster);
                listing.get_or_insert_default().insert(object.key, object.entry);
            }
            Event::InitDone => cache.replace(listing.take().unwrap_or_default(), State::Fresh),
            Event::Apply(object) => {
                object.report_if_unreadable(cluster);
                cache.apply(object.key, Some(object.entry), object.resource_version);
            }
            Event::Delete(object) => cache.apply(object.key, None, object.resource_version),
        }
    }
}

fn explain(action: &str, error: watcher::Error) -> Error {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => failure::explain(action, &error),
        WatchError(status) => failure::explain_status(action, &status),
        NoResourceVersion => Error::Unavailable(format!("cannot {action}: {error}")),
    }
}

/// An object as the watcher sees it. Decoding cannot fail, so one bad object stops no watch.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Box<RawValue>", bound = "K: Object")]
pub struct Watched<K> {
    /// Only what the watcher itself reads.
    metadata: ObjectMeta,
    key: Key,
    resource_version: u64,
    pub entry: Entry<K>,
}

impl<K: Object> From<Box<RawValue>> for Watched<K> {
    fn from(text: Box<RawValue>) -> Self {
        #[derive(Default, Deserialize)]
        struct Head {
            metadata: Identity,
        }
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Identity {
            namespace: String,
            name: String,
            resource_version: String,
        }
        let Head { metadata } = serde_json::from_str(text.get()).unwrap_or_default();
        let key = Key::new(metadata.namespace, metadata.name);
        let view = decode_text(&key, text.get());
        Self {
            key,
            resource_version: metadata.resource_version.parse().unwrap_or_default(),
            metadata: ObjectMeta { resource_version: Some(metadata.resource_version), ..ObjectMeta::default() },
            entry: view.map(Arc::new).map_err(Arc::new),
        }
    }
}

impl<K> Watched<K> {
    fn report_if_unreadable(&self, cluster: &Connection) {
        if let Err(unreadable) = &self.entry {
            tracing::warn!(cluster = cluster.to_string(), error = unreadable.message(), "an object is unreadable");
        }
    }
}

impl<K: Object> Resource for Watched<K> {
    type DynamicType = ();
    type Scope = DynamicResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        K::KIND.name
    }

    fn group((): &()) -> Cow<'_, str> {
        K::KIND.group_and_version().0.to_owned().into()
    }

    fn version((): &()) -> Cow<'_, str> {
        K::KIND.group_and_version().1.to_owned().into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        K::KIND.plural
    }

    fn metadata_api() -> bool {
        K::WATCH == Watch::MetadataOnly
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
