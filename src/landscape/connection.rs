//! One cluster: its live reads and its caches.
//!
//! A function that is generic over a view only decodes. The requests are made by functions that are not.

use std::{collections::BTreeMap, fmt, sync::Arc};

use futures::future::BoxFuture;
use http::HeaderValue;
use k8s_openapi::apimachinery::pkg::{apis::meta::v1::ListMeta, version::Info};
use kube::{
    api::{GetParams, ListParams, PostParams},
    core::{Request, request},
};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    access::Access,
    cache::{Cache, CacheState, Stale, UntypedCache, ViewType},
    declared,
    failure::{self, absent_if_not_found},
    link::{self, Action, Link, RequestLimits},
    stream::Raw,
    watch::{Importance, Watcher},
};
use crate::{
    error::{Error, Result},
    resources::{Key, Kind, Parsed, View, Watch, decode_text, is_valid_name},
    tasks::Tasks,
};

const SCAN_PAGE_SIZE: u32 = 100;

/// The way to read one cluster, live or from caches. Writes go through a [`Client`](super::Client).
pub struct Connection {
    link: Arc<Link>,
    watch_client: kube::Client,
    /// The `Authorization` header, on a connection that speaks for a caller.
    caller: Option<HeaderValue>,
    tasks: Tasks,
    watchers: Mutex<Vec<Watcher>>,
}

type Built = Result<http::Request<Vec<u8>>, request::Error>;

#[derive(Deserialize)]
struct List<T> {
    #[serde(default)]
    metadata: ListMeta,
    items: Option<Vec<T>>,
}

/// Narrows a live list.
#[derive(Clone, Copy, Debug)]
pub enum Filter<'a> {
    None,
    Labels(&'a str),
    Name(&'a str),
    /// One page of those with these labels, for a cluster whose size its users decide.
    SomeLabelled(&'a str),
}

impl Connection {
    /// Reads the kubeconfig. Nothing is sent yet, so a cluster that is down does not stop the start.
    ///
    /// `name` is how messages name the cluster, such as "the garden" or "seed eu-1". Its watches end with `tasks`.
    pub async fn open(name: String, access: Access<'_>, limits: RequestLimits, tasks: Tasks) -> Result<Arc<Self>> {
        let clients = access.clients(&name).await?;
        Ok(Self::over(Link::new(name, Ok(clients), limits), tasks))
    }

    /// Like [`Self::open`]. If the kubeconfig cannot be used, every read and write says so until it is
    /// [rotated](Self::rotate).
    pub async fn open_even_if_unusable(
        name: String,
        access: Access<'_>,
        limits: RequestLimits,
        tasks: Tasks,
    ) -> Arc<Self> {
        let clients = access.clients(&name).await;
        if let Err(error) = &clients {
            tracing::warn!(cluster = name, error = error.to_string(), "a kubeconfig was not loaded");
        }
        Self::over(Link::new(name, clients, limits), tasks)
    }

    /// A connection that has no kubeconfig yet. Every read and write fails with `cause` until it is
    /// [rotated](Self::rotate).
    pub fn without_kubeconfig(name: String, cause: Error, limits: RequestLimits, tasks: Tasks) -> Arc<Self> {
        Self::over(Link::new(name, Err(cause), limits), tasks)
    }

    fn over(link: Arc<Link>, tasks: Tasks) -> Arc<Self> {
        let watch_client = link.watch_client();
        Arc::new(Self { link, watch_client, caller: None, tasks, watchers: Mutex::default() })
    }

    /// Waits until the cluster has refused Espalier's own credentials, or its right to review callers, since the last
    /// such wait.
    pub async fn next_refusal(&self) {
        // The sender lives as long as the link.
        drop(self.link.has_refused.subscribe().wait_for(|has_refused| *has_refused).await);
        self.take_refusal();
    }

    /// Whether the cluster has refused Espalier since this was last asked.
    pub fn take_refusal(&self) -> bool {
        self.link.has_refused.send_replace(false)
    }

    /// Replaces the credentials and the address. A watch uses them once it is renewed.
    pub async fn rotate(&self, access: Access<'_>) -> Result<()> {
        self.link.rotate(access).await
    }

    /// The namespace of the kubeconfig's context, or the pod's.
    pub fn default_namespace(&self) -> &str {
        self.watch_client.default_namespace()
    }

    /// The same cluster for requests that carry a caller's token, so that its RBAC, admission and
    /// audit log see the caller.
    pub fn as_caller(&self, authorization: HeaderValue) -> Self {
        Self { caller: Some(authorization), ..self.without_caches() }
    }

    /// A copy that can make requests, and can be owned.
    fn without_caches(&self) -> Self {
        Self {
            link: Arc::clone(&self.link),
            watch_client: self.watch_client.clone(),
            caller: self.caller.clone(),
            tasks: self.tasks.clone(),
            watchers: Mutex::default(),
        }
    }
}

/// Caches.
impl Connection {
    /// The cache of `K`. The first call starts its watch, which lasts as long as the connection's tasks.
    pub fn cache<K: View>(self: &Arc<Self>) -> Arc<Cache<K>> {
        self.cache_of(&K::KIND)
    }

    /// Like [`Self::cache`], for a view that fits several kinds. The view's own kind is ignored.
    pub fn cache_of<K: View>(self: &Arc<Self>, kind: &Kind) -> Arc<Cache<K>> {
        Cache::new(self.find_or_start(ViewType::new::<K>(), kind, None, Importance::Required))
    }

    /// Like [`Self::cache`]. With a name, it is a cache of its own, which holds only the objects of that name.
    pub fn cache_named<K: View>(self: &Arc<Self>, only: Option<&str>) -> Arc<Cache<K>> {
        Cache::new(self.find_or_start(ViewType::new::<K>(), &K::KIND, only, Importance::Required))
    }

    /// Like [`Self::cache_of`], for a cache that may fail. It counts neither for readiness nor as stale.
    pub fn optional_cache_of<K: View>(self: &Arc<Self>, kind: &Kind) -> Arc<Cache<K>> {
        Cache::new(self.find_or_start(ViewType::new::<K>(), kind, None, Importance::Optional))
    }

    /// Like [`Self::cache`], but it starts nothing.
    pub fn started_cache<K: View>(&self) -> Option<Arc<Cache<K>>> {
        find(&self.watchers.lock(), ViewType::new::<K>(), &K::KIND, None, Importance::Required).map(Cache::new)
    }

    /// How each required cache that has been started is doing.
    pub fn staleness(&self) -> Vec<Option<Stale>> {
        self.required_caches().iter().map(|cache| cache.staleness()).collect()
    }

    /// Waits until each required cache started so far has synced, or has found that its kind is not served.
    pub async fn caches_synced(&self) {
        for cache in self.required_caches() {
            // The sender lives as long as the cache.
            drop(cache.states().wait_for(CacheState::is_settled).await);
        }
    }

    /// Waits until each required cache started so far has synced or failed to.
    pub async fn caches_tried(&self) {
        for cache in self.required_caches() {
            cache.tried().await;
        }
    }

    /// The kind of each cache that has been started.
    #[cfg(test)]
    pub fn watched_kinds(&self) -> Vec<Kind> {
        self.watchers.lock().iter().map(|watcher| watcher.cache.kind().clone()).collect()
    }

    fn required_caches(&self) -> Vec<Arc<UntypedCache>> {
        let watchers = self.watchers.lock();
        let required = watchers.iter().filter(|watcher| watcher.importance == Importance::Required);
        required.map(|watcher| Arc::clone(&watcher.cache)).collect()
    }

    fn find_or_start(
        &self,
        view: ViewType,
        kind: &Kind,
        name: Option<&str>,
        importance: Importance,
    ) -> Arc<UntypedCache> {
        declared::check(&self.link.cluster, kind, view.watch);
        let mut watchers = self.watchers.lock();
        if let Some(cache) = find(&watchers, view, kind, name, importance) {
            return cache;
        }
        let cache = Arc::new(UntypedCache::new(self.link.cluster.clone(), kind.clone(), view));
        let watcher = Watcher {
            link: Arc::clone(&self.link),
            client: self.watch_client.clone(),
            cache: Arc::clone(&cache),
            view,
            name: name.map(str::to_owned),
            importance,
        };
        self.tasks.spawn(format!("the watch of {} in {self}", kind.plural), watcher.clone().keep_current());
        watchers.push(watcher);
        cache
    }
}

fn find(
    watchers: &[Watcher],
    view: ViewType,
    kind: &Kind,
    name: Option<&str>,
    importance: Importance,
) -> Option<Arc<UntypedCache>> {
    let is_wanted = |it: &&Watcher| {
        it.view.id == view.id && it.importance == importance && it.name.as_deref() == name && it.cache.kind() == kind
    };
    watchers.iter().find(is_wanted).map(|watcher| Arc::clone(&watcher.cache))
}

/// Live reads.
impl Connection {
    /// The live object, or `None` if it does not exist.
    pub async fn get<K: View>(&self, key: &Key) -> Result<Option<Parsed<K>>> {
        let Some(object) = self.get_json(&K::KIND, key).await? else { return Ok(None) };
        Ok(Some(Parsed::decode(object)?))
    }

    /// Like [`Self::get`], for an object that must exist.
    pub async fn require<K: View>(&self, key: &Key) -> Result<Parsed<K>> {
        Ok(Parsed::decode(self.require_json(&K::KIND, key).await?)?)
    }

    /// Fails unless the cluster serves the kind of `K`.
    pub fn require_served<K: View>(&self) -> BoxFuture<'_, Result<()>> {
        self.require_kind(K::KIND)
    }

    fn require_kind(&self, kind: Kind) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let is_served = self.serves(&kind, "").await?;
            is_served.then_some(()).ok_or_else(|| failure::not_served(&kind, &self.link.cluster))
        })
    }

    async fn require_json(&self, kind: &Kind, key: &Key) -> Result<Value> {
        if let Some(object) = self.get_json(kind, key).await? {
            return Ok(object);
        }
        self.require_kind(kind.clone()).await?;
        Err(failure::not_found(kind, key, &self.link.cluster))
    }

    /// Like [`Self::get`], for any kind.
    pub async fn get_json(&self, kind: &Kind, key: &Key) -> Result<Option<Value>> {
        // A name from another object's reference is a user's text, and must stay one part of the path.
        if key.name.is_empty() || key.name.starts_with('.') || key.name.contains(['/', '%', '?', '#', ' ']) {
            return Ok(None);
        }
        let request = collection(kind, &key.namespace)?.get(&key.name, &GetParams::default());
        absent_if_not_found(self.fetch(&|| format!("get {} {key}", kind.name), request).await)
    }

    /// The live objects of one namespace. It fails if one is unreadable, since the rest would pass for all of them.
    pub async fn list<K: View>(&self, namespace: &str) -> Result<Vec<Parsed<K>>> {
        let mut objects = Vec::new();
        for object in self.list_json(&K::KIND, namespace, Filter::None).await? {
            objects.push(Parsed::decode(object)?);
        }
        Ok(objects)
    }

    /// The views that `keep` accepts, of one namespace or of all. It reads page by page, so that
    /// the fleet is never in memory whole. A kind that the cluster does not serve has no objects.
    pub async fn scan<K: View>(&self, namespace: Option<&str>, keep: impl Fn(&K) -> bool) -> Result<Vec<Arc<K>>> {
        self.scan_pages(namespace, ListParams::default(), &keep).await
    }

    /// Like [`Self::scan`] of all namespaces, but the server sends only the objects that have `value` in one of these
    /// fields. `keep` must accept no others, since a server that cannot select by those fields sends all.
    pub async fn scan_by_fields<K: View>(
        &self,
        fields: &[&str],
        value: &str,
        keep: impl Fn(&K) -> bool,
    ) -> Result<Vec<Arc<K>>> {
        let mut found = BTreeMap::new();
        for field in fields {
            match self.scan_pages(None, ListParams::default().fields(&format!("{field}={value}")), &keep).await {
                Ok(objects) => found.extend(objects.into_iter().map(|object| (object.meta().key(), object))),
                Err(Error::Refused { .. } | Error::Invalid { .. }) => return self.scan(None, keep).await,
                Err(error) => return Err(error),
            }
        }
        Ok(found.into_values().collect())
    }

    async fn scan_pages<K: View>(
        &self,
        namespace: Option<&str>,
        params: ListParams,
        keep: &impl Fn(&K) -> bool,
    ) -> Result<Vec<Arc<K>>> {
        let mut pages = Pages {
            cluster: self,
            kind: K::KIND,
            namespace,
            is_metadata_only: matches!(K::WATCH, Watch::MetadataOnly),
            must_be_served: K::MUST_BE_SERVED,
            next: Some(params.limit(SCAN_PAGE_SIZE)),
        };
        let mut kept = Vec::new();
        while let Some(page) = pages.fetch_next().await? {
            for raw in page {
                let object: K = decode_text(&raw.key, raw.text())?;
                if keep(&object) {
                    kept.push(Arc::new(object));
                }
            }
        }
        Ok(kept)
    }

    /// The live objects of one namespace. A kind that the cluster does not serve has none.
    pub async fn list_json(&self, kind: &Kind, namespace: &str, filter: Filter<'_>) -> Result<Vec<Value>> {
        let params = match filter {
            Filter::None => ListParams::default(),
            Filter::Labels(selector) => ListParams::default().labels(selector),
            Filter::SomeLabelled(selector) => ListParams::default().labels(selector).limit(SCAN_PAGE_SIZE),
            Filter::Name(name) => ListParams::default().fields(&format!("metadata.name={name}")),
        };
        let list = self.fetch_list(kind, namespace, collection(kind, namespace)?.list(&params)).await?;
        Ok(list.and_then(|list| list.items).unwrap_or_default())
    }

    /// Like [`Self::list_json`], for all namespaces.
    pub async fn list_everywhere(&self, kind: &Kind, filter: Filter<'_>) -> Result<Vec<Value>> {
        self.list_json(&across_namespaces(kind), "", filter).await
    }

    /// Asks an object's subresource for a credential. That stores nothing, so it does not go through the writer.
    pub async fn issue(&self, kind: &Kind, key: &Key, subresource: &str, request: &Value) -> Result<Value> {
        let objects = collection(kind, &key.namespace)?;
        let body = request.to_string().into_bytes();
        let request = objects.create_subresource(subresource, &key.name, &PostParams::default(), body);
        self.fetch(&|| format!("request the {subresource} of {} {key}", kind.name), request).await
    }

    /// Whether discovery lists the kind, with a `subresource` such as `/status` or with `""`.
    pub async fn serves(&self, kind: &Kind, subresource: &str) -> Result<bool> {
        self.link.serves(kind, subresource, self.caller.as_ref()).await
    }

    /// The resources and subresources that discovery lists, such as `shoots` and `shoots/status`.
    pub async fn resource_names(&self, api_version: &str) -> Result<Vec<String>> {
        Ok(self.link.discover(api_version, self.caller.as_ref()).await?.into_iter().map(|it| it.name).collect())
    }

    /// Looks up a kind that is known only by name.
    pub async fn find_kind(&self, api_version: &str, name: &str) -> Result<Option<Kind>> {
        let mut resources = self.link.discover(api_version, self.caller.as_ref()).await?.into_iter();
        Ok(resources.find(|resource| resource.kind == name && !resource.name.contains('/')).map(|resource| Kind {
            api_version: api_version.to_owned().into(),
            name: resource.kind.into(),
            plural: resource.name.into(),
            namespaced: resource.namespaced,
        }))
    }

    /// Fails unless the API server says that it is ready.
    pub async fn check_ready(&self) -> Result<()> {
        self.probe("/readyz").await
    }

    /// Fails unless a GET of `path` succeeds.
    pub async fn probe(&self, path: &str) -> Result<()> {
        self.link.get(&|| format!("reach {self}"), path, self.caller.as_ref()).await.map(drop)
    }

    /// The version of Kubernetes, such as `v1.34.3`.
    pub async fn version(&self) -> Result<String> {
        let action = || format!("read the version of {self}");
        let answer = self.link.get(&action, "/version", self.caller.as_ref()).await?;
        Ok(link::parse::<Info>(&action, &answer)?.git_version)
    }

    /// Sends a request, and reads its answer. `action` completes "cannot ...", without the cluster's name.
    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        action: impl Fn() -> String + Sync,
        request: Built,
    ) -> Result<T> {
        self.fetch(&action, request).await
    }

    async fn fetch<T: DeserializeOwned>(&self, action: &Action<'_>, request: Built) -> Result<T> {
        let action = || format!("{} in {self}", action());
        let request = request.map_err(|error| failure::explain(&action(), kube::Error::BuildRequest(error)))?;
        let answer = self.link.send(&action, request, self.caller.as_ref()).await?;
        link::parse(&action, &answer)
    }

    /// Returns `None` if the kind is not served.
    async fn fetch_list<T: DeserializeOwned>(
        &self,
        kind: &Kind,
        namespace: &str,
        request: Built,
    ) -> Result<Option<List<T>>> {
        let action = || match namespace {
            "" => format!("list {}", kind.plural),
            _ => format!("list {} of namespace {namespace}", kind.plural),
        };
        match self.fetch(&action, request).await {
            Err(Error::NotFound(_)) if !self.serves(kind, "").await? => Ok(None),
            Err(Error::NotFound(detail)) => Err(Error::Unavailable(detail)),
            other => other.map(Some),
        }
    }
}

/// A live list that is read a page at a time.
struct Pages<'a> {
    cluster: &'a Connection,
    kind: Kind,
    /// `None` stands for all.
    namespace: Option<&'a str>,
    is_metadata_only: bool,
    must_be_served: bool,
    /// How to ask for the next page. It is `None` after the last.
    next: Option<ListParams>,
}

impl Pages<'_> {
    fn fetch_next(&mut self) -> BoxFuture<'_, Result<Option<Vec<Raw>>>> {
        Box::pin(async move {
            let Some(params) = self.next.take() else { return Ok(None) };
            let objects = match self.namespace {
                Some(namespace) => collection(&self.kind, namespace)?,
                None => collection(&across_namespaces(&self.kind), "")?,
            };
            let request = if self.is_metadata_only { objects.list_metadata(&params) } else { objects.list(&params) };
            match self.cluster.fetch_list(&self.kind, self.namespace.unwrap_or_default(), request).await? {
                Some(List { metadata, items }) => {
                    let token = metadata.continue_.filter(|token| !token.is_empty());
                    self.next = token.map(|token| params.continue_token(&token));
                    Ok(Some(items.unwrap_or_default()))
                }
                None if self.must_be_served => Err(failure::not_served(&self.kind, &self.cluster.link.cluster)),
                None => Ok(None),
            }
        })
    }
}

/// The objects of all namespaces are at the path that a cluster-scoped kind would have.
fn across_namespaces(kind: &Kind) -> Kind {
    Kind { namespaced: false, ..kind.clone() }
}

/// Builds requests for the objects of `kind` in one namespace, which a cluster-scoped kind ignores.
pub(super) fn collection(kind: &Kind, namespace: &str) -> Result<Request> {
    let root = link::api_path(&kind.api_version);
    let plural = &kind.plural;
    if !kind.namespaced {
        Ok(Request::new(format!("{root}/{plural}")))
    } else if is_valid_name(namespace) {
        Ok(Request::new(format!("{root}/namespaces/{namespace}/{plural}")))
    } else {
        Err(Error::invalid("namespace", format!("{namespace:?} is not the name of a namespace")))
    }
}

impl fmt::Display for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.link.cluster)
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.link.cluster).finish()
    }
}
