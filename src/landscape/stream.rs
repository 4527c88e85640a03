//! The events of one watch, with their objects still as text.
//!
//! Nothing here knows a view, so that kube's watcher is compiled twice and not once for each of
//! them. That saves megabytes of resident code.

use std::{borrow::Cow, fmt, time::Duration};

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use kube::{
    Api, Client, Resource,
    core::{DynamicResourceScope, ObjectMeta},
    runtime::watcher::{self, Event},
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::failure;
use crate::{
    error::{Error, Result},
    resources::{Key, Kind, Watch},
};

/// Small pages keep the peak of memory low while a list is decoded.
const PAGE_SIZE: u32 = 100;
/// kube takes no more.
const LONGEST_WATCH_SECONDS: u64 = 290;

/// The events of one watch, the pages of its first list included.
pub type Events = BoxStream<'static, Result<Event<Raw>>>;

/// An object as text. Reading one cannot fail, so one bad object stops no watch.
#[derive(Clone, Deserialize)]
#[serde(from = "Box<RawValue>")]
pub struct Raw {
    pub key: Key,
    pub resource_version: u64,
    /// Only what the watcher itself reads.
    metadata: ObjectMeta,
    text: Box<RawValue>,
}

impl Raw {
    /// The object's JSON, which may be secret.
    pub fn text(&self) -> &str {
        self.text.get()
    }
}

impl From<Box<RawValue>> for Raw {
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
        Self {
            key: Key::new(metadata.namespace, metadata.name),
            resource_version: metadata.resource_version.parse().unwrap_or_default(),
            metadata: ObjectMeta { resource_version: Some(metadata.resource_version), ..ObjectMeta::default() },
            text,
        }
    }
}

/// Leaves out the text, which may be secret.
impl fmt::Debug for Raw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.key)
    }
}

/// What one watch asks for.
pub struct WatchRequest<'a> {
    pub kind: &'a Kind,
    pub watch: Watch,
    /// Narrows the watch to the objects of this name.
    pub name: Option<&'a str>,
    /// The watch is renewed after this long.
    pub timeout: Duration,
}

/// Lists the objects and then watches them. `action` completes "cannot ...".
pub fn events(client: Client, request: &WatchRequest<'_>, action: String) -> Events {
    let WatchRequest { kind, watch, name, timeout } = *request;
    let seconds = timeout.as_secs().clamp(1, LONGEST_WATCH_SECONDS);
    let config = watcher::Config::default().page_size(PAGE_SIZE).timeout(seconds.try_into().unwrap_or(1));
    let events = match (watch, name) {
        (Watch::Named(name), _) | (_, Some(name)) => {
            run::<false>(Api::all_with(client, kind), config.fields(&format!("metadata.name={name}")))
        }
        (Watch::All, None) => run::<false>(Api::all_with(client, kind), config),
        (Watch::WithFields(fields), None) => run::<false>(Api::all_with(client, kind), config.fields(fields)),
        (Watch::MetadataOnly, None) => run::<true>(Api::all_with(client, kind), config),
        (Watch::MetadataOf(labels), None) => run::<true>(Api::all_with(client, kind), config.labels(labels)),
        (Watch::InNamespace(namespace), None) => run::<false>(Api::namespaced_with(client, namespace, kind), config),
    };
    events.map_err(move |error| explain(&action, error)).boxed()
}

fn run<const METADATA_ONLY: bool>(
    api: Api<RawResource<METADATA_ONLY>>,
    config: watcher::Config,
) -> BoxStream<'static, watcher::Result<Event<Raw>>> {
    let unwrap = |event| match event {
        Event::Init => Event::Init,
        Event::InitApply(RawResource(raw)) => Event::InitApply(raw),
        Event::InitDone => Event::InitDone,
        Event::Apply(RawResource(raw)) => Event::Apply(raw),
        Event::Delete(RawResource(raw)) => Event::Delete(raw),
    };
    watcher::watcher(api, config).map_ok(unwrap).boxed()
}

fn explain(action: &str, error: watcher::Error) -> Error {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => failure::explain(action, error),
        WatchError(status) => failure::explain_status(action, &status),
        NoResourceVersion => Error::unavailable(format!("cannot {action}: {error}")),
    }
}

/// A [`Raw`] as kube's watcher needs it. kube asks the type whether to request only metadata.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
struct RawResource<const METADATA_ONLY: bool>(Raw);

impl<const METADATA_ONLY: bool> Resource for RawResource<METADATA_ONLY> {
    type DynamicType = Kind;
    type Scope = DynamicResourceScope;

    fn kind(kind: &Kind) -> Cow<'_, str> {
        Cow::Borrowed(&kind.name)
    }

    fn group(kind: &Kind) -> Cow<'_, str> {
        kind.group_and_version().0.into()
    }

    fn version(kind: &Kind) -> Cow<'_, str> {
        kind.group_and_version().1.into()
    }

    fn plural(kind: &Kind) -> Cow<'_, str> {
        Cow::Borrowed(&kind.plural)
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.0.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0.metadata
    }
}
