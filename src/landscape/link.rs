//! The way to one cluster's API server: credentials that can be replaced, a rate limit and a deadline.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use http::{HeaderValue, Request, Uri, header::AUTHORIZATION};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, APIResourceList};
use kube::{Client, client::Body};
use parking_lot::RwLock;
use serde::de::DeserializeOwned;
use tokio::{sync::watch, time::timeout};

use super::{
    access::{Access, Clients},
    failure,
    throttle::Throttle,
};
use crate::{
    error::{Error, Result},
    resources::Kind,
};

/// For one request, from when it has had its turn. kube's own retries are included.
const REQUEST_DEADLINE: Duration = Duration::from_secs(10);

/// Completes "cannot ..." if a request fails, as "get Shoot a/b in the garden" does.
pub type Action<'a> = dyn Fn() -> String + Sync + 'a;

/// The bounds on Espalier's own requests to one cluster.
#[derive(Clone, Copy, Debug)]
pub struct RequestLimits {
    pub requests_per_second: u32,
    /// A watch that has been silent for this long is renewed.
    pub watch_timeout: Duration,
}

impl Default for RequestLimits {
    fn default() -> Self {
        Self { requests_per_second: u32::MAX, watch_timeout: Duration::from_mins(1) }
    }
}

/// Sends every request for one cluster.
pub struct Link {
    /// How messages name the cluster: "the garden" or "seed eu-1".
    pub cluster: String,
    /// Another address may be another cluster, of which the caches know nothing.
    pub address: watch::Sender<Uri>,
    pub watch_timeout: Duration,
    clients: RwLock<Clients>,
    requests: Throttle,
    /// Apart, so that callers cannot use up the controllers' share.
    reviews: Throttle,
}

impl Link {
    /// Reads the kubeconfig, and sends nothing.
    pub async fn open(cluster: String, access: Access<'_>, limits: RequestLimits) -> Result<Arc<Self>> {
        let clients = access.clients(&cluster).await?;
        Ok(Arc::new(Self {
            cluster,
            address: watch::Sender::new(clients.address.clone()),
            watch_timeout: limits.watch_timeout,
            clients: RwLock::new(clients),
            requests: Throttle::new(limits.requests_per_second),
            reviews: Throttle::new(limits.requests_per_second),
        }))
    }

    /// Has later requests use another kubeconfig. A watch does once it is renewed.
    pub async fn rotate(&self, access: Access<'_>) -> Result<()> {
        let clients = access.clients(&self.cluster).await?;
        let address = clients.address.clone();
        *self.clients.write() = clients;
        self.address.send_if_modified(|known| std::mem::replace(known, address) != *known);
        Ok(())
    }

    /// Sends a request when it is its turn, and returns the answer's body.
    ///
    /// With a `caller`, that `Authorization` header takes the place of Espalier's own credentials.
    pub fn send<'a>(
        &'a self,
        action: &'a Action<'a>,
        mut request: Request<Vec<u8>>,
        caller: Option<&'a HeaderValue>,
    ) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            // The deadline starts after this wait, which is no fault of the API server's.
            self.wait_for_turn(request.uri()).await.map_err(|error| failure::explain(&action(), error))?;
            let client = match caller {
                Some(authorization) => {
                    request.headers_mut().insert(AUTHORIZATION, authorization.clone());
                    self.clients.read().anonymous.clone()
                }
                None => self.clients.read().own.clone(),
            };
            match timeout(REQUEST_DEADLINE, client.request_text(request)).await {
                Ok(Ok(answer)) => Ok(answer),
                Ok(Err(kube::Error::Api(status))) if caller.is_some() && failure::lacks_right(&status) => {
                    Err(Error::forbidden(format!("cannot {}: {}", action(), status.message)))
                }
                Ok(Err(error)) => Err(failure::explain(&action(), error)),
                Err(_) => Err(failure::no_answer(&action(), REQUEST_DEADLINE)),
            }
        })
    }

    /// Like [`Self::send`], for a GET of `path`.
    pub async fn get(&self, action: &Action<'_>, path: &str, caller: Option<&HeaderValue>) -> Result<String> {
        let request = Request::get(path).body(Vec::new());
        let request = request.map_err(|error| failure::explain(&action(), kube::Error::HttpError(error)))?;
        self.send(action, request, caller).await
    }

    /// The resources of one API version. There are none if the cluster does not serve it.
    pub async fn discover(&self, api_version: &str, caller: Option<&HeaderValue>) -> Result<Vec<APIResource>> {
        let action = || format!("discover {api_version} in {}", self.cluster);
        match failure::absent_if_not_found(self.get(&action, &api_path(api_version), caller).await)? {
            Some(answer) => Ok(parse::<APIResourceList>(&action, &answer)?.resources),
            None => Ok(Vec::new()),
        }
    }

    /// Whether discovery lists the kind, with a `subresource` such as `/status` or with `""`.
    pub async fn serves(&self, kind: &Kind, subresource: &str, caller: Option<&HeaderValue>) -> Result<bool> {
        let name = format!("{}{subresource}", kind.plural);
        Ok(self.discover(&kind.api_version, caller).await?.iter().any(|resource| resource.name == name))
    }

    /// A client for kube's watcher, which makes its own requests. It follows the rate limit and each rotation.
    pub fn watch_client(self: &Arc<Self>) -> Client {
        let namespace = self.clients.read().own.default_namespace().to_owned();
        let link = Arc::clone(self);
        Client::new(tower::service_fn(move |request| Arc::clone(&link).send_for_watcher(request)), namespace)
    }

    async fn send_for_watcher(self: Arc<Self>, request: Request<Body>) -> kube::Result<http::Response<Body>> {
        self.wait_for_turn(request.uri()).await?;
        // kube times a watch only once it has begun. The pages of a list have a deadline of their own.
        let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
        let deadline = if is_watch { self.watch_timeout } else { Duration::MAX };
        let client = self.clients.read().own.clone();
        let late = |_| kube::Error::Service(format!("the watch was not answered within {deadline:?}").into());
        timeout(deadline, client.send(request)).await.map_err(late)?
    }

    async fn wait_for_turn(&self, uri: &Uri) -> kube::Result<()> {
        let throttle = match uri.path() {
            // A leader must not lose its Lease to its own work.
            path if path.starts_with("/apis/coordination.k8s.io/") => return Ok(()),
            path if path.starts_with("/apis/auth") => &self.reviews,
            _ => &self.requests,
        };
        throttle.wait_for_turn().await.map_err(|throttled| kube::Error::Service(throttled.into()))
    }
}

/// The path below which a cluster serves an API version.
pub fn api_path(api_version: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    format!("/{root}/{api_version}")
}

/// Reads the JSON of an answer.
pub fn parse<T: DeserializeOwned>(action: &Action<'_>, answer: &str) -> Result<T> {
    serde_json::from_str(answer).map_err(|error| failure::explain(&action(), kube::Error::SerdeError(error)))
}
