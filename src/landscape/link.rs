//! The way to one cluster's API server: credentials that can be replaced, a rate limit and a deadline.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use http::{HeaderValue, Request, StatusCode, Uri, header::AUTHORIZATION};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, APIResourceList};
use kube::{Client, client::Body};
use serde::de::DeserializeOwned;
use tokio::{sync::watch, time::timeout};

use super::{
    access::Access,
    credentials::{Clients, Credentials},
    discovery::{Discovered, SharedDiscovery},
    failure,
    failure::NoCredentials,
    throttle::Throttle,
};
use crate::{
    error::{Error, Refusal, Result},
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
    /// Turns true when the cluster refuses Espalier's own credentials, or its right to review callers.
    pub has_refused: watch::Sender<bool>,
    credentials: Arc<Credentials>,
    requests: Throttle,
    /// Apart, so that callers cannot use up the controllers' share.
    reviews: Throttle,
    discovery: SharedDiscovery,
}

impl Link {
    /// A link with what the kubeconfig has given. If that is an error, each request fails with it until a rotation.
    pub(super) fn new(cluster: String, clients: Result<Clients>, limits: RequestLimits) -> Arc<Self> {
        let address = clients.as_ref().map(|clients| clients.address().clone()).unwrap_or_default();
        Arc::new(Self {
            cluster,
            address: watch::Sender::new(address),
            watch_timeout: limits.watch_timeout,
            has_refused: watch::Sender::new(false),
            credentials: Credentials::new(clients),
            requests: Throttle::new(limits.requests_per_second),
            reviews: Throttle::new(limits.requests_per_second),
            discovery: SharedDiscovery::default(),
        })
    }

    /// Has later requests use another kubeconfig. A watch does once it is renewed.
    pub async fn rotate(&self, access: Access<'_>) -> Result<()> {
        let clients = access.clients(&self.cluster).await?;
        let address = clients.address().clone();
        self.credentials.replace(clients);
        self.address.send_if_modified(|known| std::mem::replace(known, address) != *known);
        Ok(())
    }

    /// Sends a request when it is its turn, and returns the answer's body.
    ///
    /// With a `caller`, that `Authorization` header takes the place of Espalier's own credentials.
    pub fn send<'a>(
        &'a self,
        action: &'a Action<'a>,
        request: Request<Vec<u8>>,
        caller: Option<&'a HeaderValue>,
    ) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            // The deadline starts after this wait, which is no fault of the API server's.
            self.wait_for_turn(request.uri()).await.map_err(|error| failure::explain(&action(), error))?;
            let sending = async {
                match caller {
                    Some(authorization) => self.send_as_caller(action, request, authorization).await,
                    None => self.send_as_espalier(action, request).await,
                }
            };
            timeout(REQUEST_DEADLINE, sending).await.map_err(|_| failure::no_answer(&action(), REQUEST_DEADLINE))?
        })
    }

    async fn send_as_caller(
        &self,
        action: &Action<'_>,
        mut request: Request<Vec<u8>>,
        authorization: &HeaderValue,
    ) -> Result<String> {
        request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        self.credentials.known()?.anonymous.request_text(request).await.map_err(|error| match error {
            kube::Error::Api(status) if failure::lacks_right(&status) => {
                Error::forbidden(format!("cannot {}: {}", action(), status.message))
            }
            other => failure::explain(&action(), other),
        })
    }

    async fn send_as_espalier(&self, action: &Action<'_>, request: Request<Vec<u8>>) -> Result<String> {
        let is_review = is_review(request.uri());
        let error = match self.credentials.current().await?.own.request_text(request).await {
            Ok(answer) => return Ok(answer),
            Err(error) => failure::without_plugin_output(error),
        };
        let is_unauthenticated = match &error {
            kube::Error::Api(status) => status.code == StatusCode::UNAUTHORIZED,
            kube::Error::Service(cause) => cause.is::<NoCredentials>(),
            _ => false,
        };
        let may_not_review = is_review && matches!(&error, kube::Error::Api(status) if failure::lacks_right(status));
        if is_unauthenticated || may_not_review {
            self.has_refused.send_if_modified(|has_refused| !std::mem::replace(has_refused, true));
        }
        if is_unauthenticated {
            // As in kubectl, since a plugin need not say when its credentials end.
            self.credentials.renew().await;
        }
        Err(failure::explain(&action(), error))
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

    /// Like [`Self::serves`], for a cache. It takes an answer that another has had less than `max_age` ago.
    pub async fn discover_for_cache(&self, kind: &Kind, max_age: Duration) -> Result<Discovered> {
        let ask = async { Ok(self.discover(&kind.api_version, None).await?.into_iter().map(|it| it.name).collect()) };
        self.discovery.look_up(kind, max_age, ask).await
    }

    /// A client for the caches, whose requests outlast the usual deadline. It follows the rate limit and each rotation.
    pub fn watch_client(self: &Arc<Self>) -> Client {
        let clients = self.credentials.known();
        let namespace = clients.as_ref().map_or("default", |clients| clients.own.default_namespace());
        let link = Arc::clone(self);
        Client::new(tower::service_fn(move |request| Arc::clone(&link).send_for_watcher(request)), namespace)
    }

    async fn send_for_watcher(self: Arc<Self>, request: Request<Body>) -> kube::Result<http::Response<Body>> {
        self.wait_for_turn(request.uri()).await?;
        // A watch is timed by its silence only once it has begun. The pages of a list have a deadline of their own.
        let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
        let deadline = if is_watch { self.watch_timeout } else { Duration::MAX };
        let client = self.credentials.current().await.map_err(|error| kube::Error::Service(error.into()))?.own;
        let late = |_| kube::Error::Service(format!("the watch was not answered within {deadline:?}").into());
        timeout(deadline, client.send(request)).await.map_err(late)?.map_err(failure::without_plugin_output)
    }

    async fn wait_for_turn(&self, uri: &Uri) -> kube::Result<()> {
        let throttle = match uri.path() {
            // A leader must not lose its Lease to its own work.
            path if path.starts_with("/apis/coordination.k8s.io/") => return Ok(()),
            _ if is_review(uri) => &self.reviews,
            _ => &self.requests,
        };
        throttle.wait_for_turn().await.map_err(|throttled| kube::Error::Service(throttled.into()))
    }
}

/// Whether the request is a TokenReview or a SubjectAccessReview.
fn is_review(uri: &Uri) -> bool {
    uri.path().starts_with("/apis/auth")
}

/// The path below which a cluster serves an API version.
pub fn api_path(api_version: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    format!("/{root}/{api_version}")
}

/// Reads the JSON of an answer.
pub fn parse<T: DeserializeOwned>(action: &Action<'_>, answer: &str) -> Result<T> {
    serde_json::from_str(answer).map_err(|error| {
        // Kubernetes stores deeper nesting than serde_json parses, which has no other way to tell this error.
        if error.to_string().starts_with("recursion limit exceeded") {
            let message = format!("cannot {}: it is nested over 128 levels deep; correct it with kubectl", action());
            return Refusal::UnreadableObject.because(message).caused_by(error);
        }
        failure::explain(&action(), kube::Error::SerdeError(error))
    })
}
