//! The requests behind one cache: the pages of a list, and the changes after it.
//!
//! kube's watcher is not used. It resumes after a failure without saying when it has caught up, and until then a cache
//! must not pass for fresh.

use std::time::Duration;

use futures::{StreamExt, stream::BoxStream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::{
    Client,
    api::{ListParams, WatchEvent, WatchParams},
    core::{Request, request},
};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::{failure, link};
use crate::{
    error::{Error, Result},
    resources::{Kind, Raw, Watch},
};

/// Small pages keep the peak of memory low while a list is decoded.
const PAGE_SIZE: u32 = 100;
const PAGE_DEADLINE: Duration = Duration::from_secs(30);
/// Below the time for which kube lets a connection be silent.
const LONGEST_WATCH: Duration = Duration::from_secs(290);

/// What a watch reports.
pub enum Change {
    Stored(Raw),
    Deleted(Raw),
    /// Nothing else has changed up to this resource version.
    Bookmark(String),
}

impl Change {
    /// The resource version from which a watch continues after this change.
    pub fn resource_version(&self) -> &str {
        match self {
            Self::Stored(raw) | Self::Deleted(raw) => &raw.resource_version,
            Self::Bookmark(version) => version,
        }
    }
}

/// The changes that one request delivers. It ends when the server ends it, or when its connection is cut.
pub type Changes = BoxStream<'static, Result<Change>>;

#[derive(Deserialize)]
struct Page<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

/// The objects that one cache holds, as its cluster serves them.
pub struct Collection {
    client: Client,
    requests: Request,
    /// The selectors.
    params: ListParams,
    is_metadata_only: bool,
    /// Completes "cannot ...".
    action: String,
}

impl Collection {
    /// The objects of `kind` that `watch` selects. With a `name`, they are only those of that name.
    pub fn new(client: Client, cluster: &str, kind: &Kind, watch: Watch, name: Option<&str>) -> Self {
        let mut path = link::api_path(&kind.api_version);
        let mut params = ListParams::default();
        match (watch, name) {
            (Watch::Named(name), _) | (_, Some(name)) => params = params.fields(&format!("metadata.name={name}")),
            (Watch::WithFields(fields), None) => params = params.fields(fields),
            (Watch::MetadataOf(labels), None) => params = params.labels(labels),
            (Watch::InNamespace(namespace), None) => path = format!("{path}/namespaces/{namespace}"),
            (Watch::All | Watch::MetadataOnly, None) => {}
        }
        Self {
            client,
            requests: Request::new(format!("{path}/{}", kind.plural)),
            params,
            is_metadata_only: name.is_none() && matches!(watch, Watch::MetadataOnly | Watch::MetadataOf(_)),
            action: format!("watch {} in {cluster}", kind.plural),
        }
    }

    /// Hands each object to `take`, and returns the resource version of the list.
    pub async fn list(&self, take: &mut (dyn FnMut(Raw) + Send)) -> Result<String> {
        let mut params = self.params.clone().limit(PAGE_SIZE);
        loop {
            let answer = self.fetch_page(&params).await?;
            let page = self.parse_page(&answer)?;
            page.items.into_iter().flatten().for_each(|text| take(Raw::parse(text.get())));
            match page.metadata.continue_.as_deref() {
                None | Some("") => return self.version_of(page.metadata),
                Some(token) => params = params.continue_token(token),
            }
        }
    }

    /// The resource version that a list would have now. Asking for it reads at most one object.
    pub async fn current_version(&self) -> Result<String> {
        let answer = self.fetch_page(&self.params.clone().limit(1)).await?;
        self.version_of(self.parse_page(&answer)?.metadata)
    }

    /// The changes after `version`. The server ends them after `length`, as far as [`watch_length`] allows that.
    pub async fn watch(&self, version: &str, length: Duration) -> Result<Changes> {
        // The server would start from the present, and leave out what was deleted before it.
        if version.is_empty() {
            return Err(Error::conflict(format!("cannot {}: a change had no resourceVersion; try again", self.action)));
        }
        let params = WatchParams {
            label_selector: self.params.label_selector.clone(),
            field_selector: self.params.field_selector.clone(),
            timeout: watch_length(length).as_secs().try_into().ok(),
            ..WatchParams::default()
        };
        let build = if self.is_metadata_only { Request::watch_metadata } else { Request::watch };
        let request = self.built(build(&self.requests, &params, version))?;
        let events = self.client.request_events(request).await.map_err(|it| self.explain(it))?;
        let action = self.action.clone();
        let change = move |event: kube::Result<WatchEvent<Box<RawValue>>>| match event {
            Ok(WatchEvent::Added(text) | WatchEvent::Modified(text)) => Ok(Change::Stored(Raw::parse(text.get()))),
            Ok(WatchEvent::Deleted(text)) => Ok(Change::Deleted(Raw::parse(text.get()))),
            Ok(WatchEvent::Bookmark(bookmark)) => Ok(Change::Bookmark(bookmark.metadata.resource_version)),
            Ok(WatchEvent::Error(status)) => Err(failure::explain_status(&action, &status)),
            Err(error) => Err(failure::explain(&action, error)),
        };
        Ok(events.map(change).boxed())
    }

    async fn fetch_page(&self, params: &ListParams) -> Result<String> {
        let build = if self.is_metadata_only { Request::list_metadata } else { Request::list };
        let answer = self.client.request_text(self.built(build(&self.requests, params))?);
        let answer =
            timeout(PAGE_DEADLINE, answer).await.map_err(|_| failure::no_answer(&self.action, PAGE_DEADLINE))?;
        answer.map_err(|error| self.explain(error))
    }

    fn parse_page<'a>(&self, answer: &'a str) -> Result<Page<'a>> {
        serde_json::from_str(answer).map_err(|error| self.explain(kube::Error::SerdeError(error)))
    }

    fn version_of(&self, list: ListMeta) -> Result<String> {
        let version = list.resource_version.filter(|version| !version.is_empty());
        version.ok_or_else(|| Error::unavailable(format!("cannot {}: its list has no resourceVersion", self.action)))
    }

    fn built<T>(&self, request: Result<T, request::Error>) -> Result<T> {
        request.map_err(|error| self.explain(kube::Error::BuildRequest(error)))
    }

    fn explain(&self, error: kube::Error) -> Error {
        failure::explain(&self.action, error)
    }
}

/// How long a watch lasts that is asked to last for `wanted`.
pub fn watch_length(wanted: Duration) -> Duration {
    wanted.clamp(Duration::from_secs(1), LONGEST_WATCH)
}
