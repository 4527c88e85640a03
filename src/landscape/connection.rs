//! One cluster: its client, its live reads and its caches.

use std::{fmt, sync::Arc};

use http::{HeaderValue, header::AUTHORIZATION};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, ListMeta};
use kube::{
    Client,
    api::{GetParams, ListParams, PostParams},
    core::{Request, request},
};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::watch::Receiver;

use super::{
    cache::{Cache, Stale, State},
    failure,
    link::{Access, Link, Pace},
    stream::Raw,
    watch,
};
use crate::{
    error::{Error, Result},
    resources::{Key, Kind, Object, Watch, Whole, is_valid_name},
    tasks::Tasks,
};

const SCAN_PAGE_SIZE: u32 = 100;

pub struct Connection {
    /// How messages name the cluster: "the garden" or "seed eu-1".
    name: String,
    pub(super) link: Arc<Link>,
    pub(super) pace: Pace,
    pub(super) client: Client,
    /// To the same cluster, with none of Espalier's credentials. A client certificate would outrank a token.
    anonymous: Client,
    /// The `Authorization` header, on a connection that speaks for a caller.
    caller: Option<HeaderValue>,
    tasks: Tasks,
    /// One `Arc<Cache<K>>` per view.
    caches: Mutex<http::Extensions>,
    probes: Mutex<Vec<Probe>>,
}

/// How a cache of any kind is doing.
type Probe = (Receiver<State>, Box<dyn Fn() -> Option<Stale> + Send>);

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
    /// Nothing is sent yet, so a cluster that is down does not stop the start.
    pub async fn open(name: String, access: Access<'_>, pace: Pace, tasks: Tasks) -> Result<Arc<Self>> {
        let link = Link::open(&name, access, pace).await?;
        let (client, anonymous, (caches, probes)) = (link.client(true), link.client(false), Default::default());
        Ok(Arc::new(Self { name, link, pace, client, anonymous, caller: None, tasks, caches, probes }))
    }

    pub async fn rotate(&self, access: Access<'_>) -> Result<()> {
        self.link.rotate(&self.name, access).await
    }

    /// The kubeconfig's or the pod's.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// The same cluster for requests that carry a caller's token, so that its RBAC, admission and
    /// audit log see the caller.
    pub fn as_caller(&self, authorization: HeaderValue) -> Self {
        Self { client: self.anonymous.clone(), caller: Some(authorization), ..self.without_caches() }
    }

    pub(super) fn without_caches(&self) -> Self {
        Self {
            name: self.name.clone(),
            link: Arc::clone(&self.link),
            pace: self.pace,
            client: self.client.clone(),
            anonymous: self.anonymous.clone(),
            caller: self.caller.clone(),
            tasks: self.tasks.clone(),
            caches: Mutex::default(),
            probes: Mutex::default(),
        }
    }

    /// Of each cache started so far.
    pub fn staleness(&self) -> Vec<Option<Stale>> {
        self.probes.lock().iter().map(|(_, staleness)| staleness()).collect()
    }

    /// The cache of `K`. The first call starts its watch.
    pub fn cache<K: Object>(self: &Arc<Self>) -> Arc<Cache<K>> {
        self.cache_named(None)
    }

    /// Like [`Self::cache`], but it starts nothing.
    pub fn started_cache<K: Object>(&self) -> Option<Arc<Cache<K>>> {
        self.caches.lock().get().cloned()
    }

    /// Like [`Self::cache`]. If this starts the watch, it covers only the objects of that name.
    pub fn cache_named<K: Object>(self: &Arc<Self>, only: Option<&str>) -> Arc<Cache<K>> {
        let mut caches = self.caches.lock();
        Arc::clone(caches.get_or_insert_with(|| {
            let cache = Arc::new(Cache::<K>::new(self.name.clone()));
            let probed = Arc::clone(&cache);
            self.probes.lock().push((cache.states(), Box::new(move || probed.staleness())));
            let name = format!("the watch of {} in {self}", K::KIND.plural);
            self.tasks.spawn(name, watch::keep_current(Arc::clone(self), Arc::clone(&cache), only.map(str::to_owned)));
            cache
        }))
    }

    /// Waits until each cache started so far has synced, or has found that its kind is not served.
    pub async fn caches_synced(&self) {
        self.wait_for_caches(State::is_settled).await;
    }

    /// Waits until each cache started so far has synced or failed to.
    pub async fn caches_tried(&self) {
        self.wait_for_caches(|state| *state != State::Syncing).await;
    }

    async fn wait_for_caches(&self, is_done: fn(&State) -> bool) {
        let states: Vec<_> = self.probes.lock().iter().map(|(state, _)| state.clone()).collect();
        for mut state in states {
            // The sender lives as long as `self`.
            drop(state.wait_for(is_done).await);
        }
    }

    pub async fn get<K: Object>(&self, key: &Key) -> Result<Option<Whole<K>>> {
        Ok(self.get_json(&K::KIND, key).await?.map(Whole::decode).transpose()?)
    }

    /// Like [`Self::get`], for an object that must exist.
    pub async fn require<K: Object>(&self, key: &Key) -> Result<Whole<K>> {
        if let Some(object) = self.get(key).await? {
            return Ok(object);
        }
        self.require_served::<K>().await?;
        Err(not_found::<K>(key, &self.name))
    }

    pub async fn require_served<K: Object>(&self) -> Result<()> {
        self.serves(&K::KIND, "").await?.then_some(()).ok_or_else(|| not_served::<K>(&self.name))
    }

    pub async fn get_json(&self, kind: &Kind, key: &Key) -> Result<Option<Value>> {
        // A name from another object's reference is a user's text, and must stay one part of the path.
        if key.name.is_empty() || key.name.starts_with('.') || key.name.contains(['/', '%', '?', '#', ' ']) {
            return Ok(None);
        }
        let request = collection(kind, &key.namespace)?.get(&key.name, &GetParams::default());
        absent_if_not_found(self.send(|| format!("get {} {key}", kind.name), request).await)
    }

    /// Fails if any object is unreadable, since the rest would pass for all of them.
    pub async fn list<K: Object>(&self, namespace: &str) -> Result<Vec<Whole<K>>> {
        let objects = self.list_json(&K::KIND, namespace, Filter::None).await?;
        Ok(objects.into_iter().map(Whole::decode).collect::<Result<_, _>>()?)
    }

    /// The views that `keep` accepts, of one namespace or of all. It reads page by page, so that
    /// the fleet is never in memory whole. A kind that the cluster does not serve has no objects.
    pub async fn scan<K: Object>(&self, namespace: Option<&str>, keep: impl Fn(&K) -> bool) -> Result<Vec<Arc<K>>> {
        let objects = match namespace {
            Some(namespace) => collection(&K::KIND, namespace)?,
            None => collection(&Kind { namespaced: false, ..K::KIND }, "")?,
        };
        let (mut kept, mut params) = (Vec::new(), ListParams::default().limit(SCAN_PAGE_SIZE));
        loop {
            let request =
                if K::WATCH == Watch::MetadataOnly { objects.list_metadata(&params) } else { objects.list(&params) };
            let page = self.send_list::<Raw>(&K::KIND, namespace.unwrap_or_default(), request).await?;
            let Some(List { metadata, items }) = page else {
                return if K::MUST_BE_SERVED { Err(not_served::<K>(&self.name)) } else { Ok(Vec::new()) };
            };
            for item in items.unwrap_or_default() {
                kept.extend(Some(item.decode::<K>().map_err(Arc::unwrap_or_clone)?).filter(|object| keep(object)));
            }
            params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(kept);
            }
        }
    }

    /// A kind that the cluster does not serve has no objects.
    pub async fn list_json(&self, kind: &Kind, namespace: &str, filter: Filter<'_>) -> Result<Vec<Value>> {
        let params = match filter {
            Filter::None => ListParams::default(),
            Filter::Labels(selector) => ListParams::default().labels(selector),
            Filter::SomeLabelled(selector) => ListParams::default().labels(selector).limit(SCAN_PAGE_SIZE),
            Filter::Name(name) => ListParams::default().fields(&format!("metadata.name={name}")),
        };
        let list = self.send_list(kind, namespace, collection(kind, namespace)?.list(&params)).await?;
        Ok(list.and_then(|list| list.items).unwrap_or_default())
    }

    /// Like [`Self::list_json`], for all namespaces.
    pub async fn list_everywhere(&self, kind: &Kind, filter: Filter<'_>) -> Result<Vec<Value>> {
        self.list_json(&Kind { namespaced: false, ..kind.clone() }, "", filter).await
    }

    /// Asks an object's subresource for a credential. That stores nothing, so it does not go through the writer.
    pub async fn issue(&self, kind: &Kind, key: &Key, subresource: &str, request: &Value) -> Result<Value> {
        let (params, body) = (PostParams::default(), request.to_string().into_bytes());
        let request = collection(kind, &key.namespace)?.create_subresource(subresource, &key.name, &params, body);
        self.send(|| format!("request the {subresource} of {} {key}", kind.name), request).await
    }

    /// `None` if the kind is not served.
    async fn send_list<T: DeserializeOwned>(
        &self,
        kind: &Kind,
        namespace: &str,
        request: Built,
    ) -> Result<Option<List<T>>> {
        let action = || match namespace {
            "" => format!("list {}", kind.plural),
            _ => format!("list {} of namespace {namespace}", kind.plural),
        };
        match self.send(action, request).await {
            Err(Error::NotFound(_)) if !self.serves(kind, "").await? => Ok(None),
            Err(Error::NotFound(message)) => Err(Error::Unavailable(message)),
            other => other.map(Some),
        }
    }

    /// Whether discovery lists the kind, with a `subresource` such as `/status` or with `""`.
    pub async fn serves(&self, kind: &Kind, subresource: &str) -> Result<bool> {
        let name = format!("{}{subresource}", kind.plural);
        Ok(self.discover(&kind.api_version).await?.iter().any(|resource| resource.name == name))
    }

    pub async fn check_ready(&self) -> Result<()> {
        self.probe("/readyz").await
    }

    pub async fn probe(&self, path: &str) -> Result<()> {
        let request = http::Request::get(path).body(Vec::new()).map_err(kube::Error::HttpError);
        failure::call(|| format!("reach {self}"), async { self.client.request_text(request?).await }).await.map(drop)
    }

    /// Such as `v1.34.3`.
    pub async fn version(&self) -> Result<String> {
        Ok(failure::call(|| format!("read the version of {self}"), self.client.apiserver_version()).await?.git_version)
    }

    /// Looks up a kind that is known only by name.
    pub async fn find_kind(&self, api_version: &str, name: &str) -> Result<Option<Kind>> {
        let mut resources = self.discover(api_version).await?.into_iter();
        Ok(resources.find(|resource| resource.kind == name && !resource.name.contains('/')).map(|resource| Kind {
            api_version: api_version.to_owned().into(),
            name: resource.kind.into(),
            plural: resource.name.into(),
            namespaced: resource.namespaced,
        }))
    }

    async fn discover(&self, api_version: &str) -> Result<Vec<APIResource>> {
        let request = async {
            if api_version.contains('/') {
                self.client.list_api_group_resources(api_version).await
            } else {
                self.client.list_core_api_resources(api_version).await
            }
        };
        let list = failure::call(|| format!("discover {api_version} in {self}"), request).await;
        Ok(absent_if_not_found(list)?.map(|list| list.resources).unwrap_or_default())
    }

    pub(super) async fn send<T: DeserializeOwned>(&self, action: impl Fn() -> String, request: Built) -> Result<T> {
        let action = || format!("{} in {self}", action());
        let response = async {
            let mut request = request.map_err(kube::Error::BuildRequest)?;
            request.headers_mut().extend(self.caller.clone().map(|token| (AUTHORIZATION, token)));
            match self.client.request(request).await {
                Err(kube::Error::Api(status)) if self.caller.is_some() && failure::lacks_right(&status) => {
                    Ok(Err(Error::Forbidden(format!("cannot {}: {}", action(), status.message))))
                }
                other => other.map(Ok),
            }
        };
        failure::call(&action, response).await?
    }
}

/// Builds requests for the objects of `kind` in one namespace, which a cluster-scoped kind ignores.
pub(super) fn collection(kind: &Kind, namespace: &str) -> Result<Request> {
    let Kind { api_version, plural, .. } = kind;
    let root = if api_version.contains('/') { "apis" } else { "api" };
    if !kind.namespaced {
        Ok(Request::new(format!("/{root}/{api_version}/{plural}")))
    } else if is_valid_name(namespace) {
        Ok(Request::new(format!("/{root}/{api_version}/namespaces/{namespace}/{plural}")))
    } else {
        Err(Error::invalid("namespace", format!("{namespace:?} is not the name of a namespace")))
    }
}

pub(super) fn not_found<K: Object>(key: &Key, cluster: &str) -> Error {
    Error::NotFound(format!("{} {key} does not exist in {cluster}", K::KIND.name))
}

pub(super) fn not_served<K: Object>(cluster: &str) -> Error {
    Error::Unavailable(format!("{cluster} does not serve {} of {}", K::KIND.plural, K::KIND.api_version))
}

fn absent_if_not_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}

impl fmt::Display for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.name).finish()
    }
}
