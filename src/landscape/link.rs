//! The way to one cluster: credentials that can be replaced, and a limit on the rate of requests.

use std::{path::Path, sync::Arc, time::Duration};

use http::Uri;
use kube::{
    Client, Config,
    client::Body,
    config::{AuthInfo, KubeConfigOptions, Kubeconfig},
};
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;
use tower::BoxError;

use super::failure;
use crate::{
    error::{Error, Result},
    rate::Bucket,
};

const BURST: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub requests_per_second: u32,
    /// A watch that has been silent for this long is renewed.
    pub watch_timeout: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self { requests_per_second: u32::MAX, watch_timeout: Duration::from_mins(1) }
    }
}

/// Where a kubeconfig comes from.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// `KUBECONFIG`, `~/.kube/config` or the pod's ServiceAccount.
    Default,
    File(&'a Path),
    Given(&'a Value),
}

impl<'a> From<Option<&'a Path>> for Access<'a> {
    fn from(path: Option<&'a Path>) -> Self {
        path.map_or(Self::Default, Self::File)
    }
}

pub struct Link {
    /// With the kubeconfig's credentials, and without.
    clients: RwLock<(Client, Client)>,
    /// Another address may be another cluster, of which the caches know nothing.
    pub address: watch::Sender<Uri>,
    requests: Bucket,
    /// Apart, so that callers cannot use up the controllers' share.
    reviews: Bucket,
    watch_timeout: Duration,
}

impl Link {
    pub async fn open(cluster: &str, access: Access<'_>, pace: Pace) -> Result<Arc<Self>> {
        let [requests, reviews] = [(); 2].map(|()| Bucket::new(pace.requests_per_second, BURST));
        let (address, clients) = clients(cluster, access).await?;
        Ok(Arc::new(Self {
            clients: RwLock::new(clients),
            address: watch::Sender::new(address),
            requests,
            reviews,
            watch_timeout: pace.watch_timeout,
        }))
    }

    /// Later requests use these credentials. A watch does once it is renewed.
    pub async fn rotate(&self, cluster: &str, access: Access<'_>) -> Result<()> {
        let (address, clients) = clients(cluster, access).await?;
        *self.clients.write() = clients;
        self.address.send_if_modified(|known| std::mem::replace(known, address) != *known);
        Ok(())
    }

    pub fn client(self: &Arc<Self>, has_credentials: bool) -> Client {
        let (link, namespace) = (Arc::clone(self), self.clients.read().0.default_namespace().to_owned());
        let send = move |request: http::Request<Body>| {
            let link = Arc::clone(&link);
            async move {
                match request.uri().path() {
                    // A leader must not lose its Lease to its own work.
                    path if path.starts_with("/apis/coordination.k8s.io/") => {}
                    path if path.starts_with("/apis/auth") => link.reviews.take().await,
                    _ => link.requests.take().await,
                }
                let (own, anonymous) = link.clients.read().clone();
                // kube times a watch only once it has begun. Every other call has a deadline of its own.
                let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
                let deadline = if is_watch { link.watch_timeout } else { Duration::MAX };
                let client = if has_credentials { own } else { anonymous };
                let late = |_| kube::Error::Service(format!("the watch was not answered within {deadline:?}").into());
                tokio::time::timeout(deadline, client.send(request)).await.map_err(late)?
            }
        };
        Client::new(tower::service_fn(send), namespace)
    }
}

async fn clients(cluster: &str, access: Access<'_>) -> Result<(Uri, (Client, Client))> {
    // This fails only if the program has already chosen a provider, which then stays.
    drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
    let build = async {
        let of = async |kubeconfig| Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        let config = match access {
            Access::Default => Config::infer().await?,
            Access::File(path) => of(Kubeconfig::read_from(path)?).await?,
            // serde would quote a value.
            Access::Given(value) => {
                of(Kubeconfig::deserialize(value).map_err(|_| "a field has the wrong type")?).await?
            }
        };
        let mut anonymous = config.clone();
        anonymous.auth_info = AuthInfo::default();
        Ok::<_, BoxError>((config.cluster_url.clone(), (config.try_into()?, anonymous.try_into()?)))
    };
    build.await.map_err(|error| {
        // The lines after the first quote the file, which holds credentials.
        let cause = failure::with_causes(&*error);
        let source = match access {
            Access::Default => "the default kubeconfig".into(),
            Access::File(path) => path.to_string_lossy(),
            Access::Given(_) => "its kubeconfig".into(),
        };
        Error::Unavailable(format!(
            "cannot connect to {cluster} with {source}: {}",
            cause.lines().next().unwrap_or_default()
        ))
    })
}
