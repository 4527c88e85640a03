//! Live reads of one cluster.
//!
//! A function that is generic over a view only decodes. The requests are made by functions that are not.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::BoxFuture;
use k8s_openapi::apimachinery::pkg::{
    apis::meta::v1::{APIGroupList, APIResource, ListMeta},
    version::Info,
};
use kube::{
    api::{GetParams, ListParams, PostParams},
    core::{Request, request},
};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, value::RawValue};

use super::Connection;
use crate::{
    error::{Error, Result},
    landscape::{
        failure::{self, absent_if_not_found},
        link::{self, Action},
    },
    resources::{Key, Kind, Parsed, Raw, View, Watch, is_valid_name},
};

const SCAN_PAGE_SIZE: u32 = 100;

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
    /// Those that this field selector matches.
    Fields(&'a str),

    /// One page of those with these labels, for a cluster whose size its users decide.
    SomeLabelled(&'a str),
}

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
            for text in page {
                let object: K = Raw::parse(text.get()).decode()?;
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
            Filter::Fields(selector) => ListParams::default().fields(selector),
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

    /// Asks whether the cluster would create this object. That stores nothing, so it does not go through the writer.
    pub async fn try_creating(&self, kind: &Kind, object: &Value) -> Result<()> {
        let params = PostParams { dry_run: true, ..PostParams::default() };
        let request = collection(kind, &crate::resources::json::key(object).namespace)?
            .create(&params, object.to_string().into_bytes());
        self.fetch::<IgnoredAny>(&|| format!("try creating a {}", kind.name), request).await.map(drop)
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
        let found = resources.find(|resource| resource.kind == name && !resource.name.contains('/'));
        Ok(found.map(|resource| discovered(api_version, resource)))
    }

    /// Looks up a resource such as `configmaps` or `deployments.apps`, in the version that the cluster prefers.
    pub async fn find_resource(&self, name: &str) -> Result<Option<Kind>> {
        let (plural, group) = name.split_once('.').unwrap_or((name, ""));
        for api_version in self.versions_of(group).await? {
            let resources = self.link.discover(&api_version, self.caller.as_ref()).await?;
            if let Some(resource) = resources.into_iter().find(|resource| resource.name == plural) {
                return Ok(Some(discovered(&api_version, resource)));
            }
        }
        Ok(None)
    }

    /// The API versions of a group, with the preferred one first.
    async fn versions_of(&self, group: &str) -> Result<Vec<String>> {
        if group.is_empty() {
            return Ok(vec!["v1".into()]);
        }
        let action = || format!("discover the API groups of {self}");
        let answer = self.link.get(&action, "/apis", self.caller.as_ref()).await?;
        let groups = link::parse::<APIGroupList>(&action, &answer)?.groups.into_iter();
        Ok(groups.filter(|it| it.name == group).flat_map(|it| it.versions).map(|it| it.group_version).collect())
    }

    /// The keys of all live objects of a kind. Only their metadata is read, a page at a time.
    pub async fn keys_of(&self, kind: &Kind) -> Result<Vec<Key>> {
        let mut pages = Pages {
            cluster: self,
            kind: kind.clone(),
            namespace: None,
            is_metadata_only: true,
            must_be_served: true,
            next: Some(ListParams::default().limit(SCAN_PAGE_SIZE)),
        };
        let mut keys = Vec::new();
        while let Some(page) = pages.fetch_next().await? {
            keys.extend(page.iter().map(|text| Raw::parse(text.get()).key));
        }
        Ok(keys)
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
    pub(in crate::landscape) async fn send<T: DeserializeOwned>(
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

fn discovered(api_version: &str, resource: APIResource) -> Kind {
    Kind {
        api_version: api_version.to_owned().into(),
        name: resource.kind.into(),
        plural: resource.name.into(),
        namespaced: resource.namespaced,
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
    fn fetch_next(&mut self) -> BoxFuture<'_, Result<Option<Vec<Box<RawValue>>>>> {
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
pub(in crate::landscape) fn collection(kind: &Kind, namespace: &str) -> Result<Request> {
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
