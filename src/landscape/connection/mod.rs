//! One cluster, and how Espalier is connected to it. [`caches`] and [`reads`] are the two ways to read it.

mod caches;
mod reads;

use std::{fmt, sync::Arc};

use http::HeaderValue;
use parking_lot::Mutex;

pub use self::reads::Filter;
pub(super) use self::reads::collection;
use super::{
    access::Access,
    link::{Link, RequestLimits},
    watch::Watcher,
};
use crate::{
    error::{Error, Result},
    tasks::Tasks,
};

/// The way to read one cluster, live or from caches. Writes go through a [`Client`](super::Client).
pub struct Connection {
    link: Arc<Link>,
    watch_client: kube::Client,
    /// The `Authorization` header, on a connection that speaks for a caller.
    caller: Option<HeaderValue>,
    tasks: Tasks,
    watchers: Mutex<Vec<Watcher>>,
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
