//! Turns a kubeconfig into clients.

use std::path::Path;

use http::Uri;
use kube::{
    Client, Config,
    config::{AuthInfo, KubeConfigOptions, Kubeconfig},
};
use serde::Deserialize;
use serde_json::Value;
use tower::BoxError;

use crate::error::{Error, Result, with_causes};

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

/// The clients that one kubeconfig gives.
pub(super) struct Clients {
    pub address: Uri,
    /// It has the kubeconfig's credentials.
    pub own: Client,
    /// It has none, for requests with a caller's token. A client certificate would outrank that.
    pub anonymous: Client,
}

impl Access<'_> {
    /// Reads the kubeconfig, and sends nothing. `cluster` is how the error names the cluster.
    pub(super) async fn clients(self, cluster: &str) -> Result<Clients> {
        self.build_clients().await.map_err(|error| {
            let source = match self {
                Self::Default => "the default kubeconfig".into(),
                Self::File(path) => path.to_string_lossy(),
                Self::Given(_) => "its kubeconfig".into(),
            };
            // The lines after the first quote the file, which holds credentials. So the error is not kept either.
            let cause = with_causes(&*error);
            let cause = cause.lines().next().unwrap_or_default();
            Error::unavailable(format!("cannot connect to {cluster} with {source}: {cause}"))
        })
    }

    async fn build_clients(self) -> Result<Clients, BoxError> {
        // This fails only if the program has already chosen a provider, which then stays.
        drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
        let kubeconfig = match self {
            Self::Default => None,
            Self::File(path) => Some(Kubeconfig::read_from(path)?),
            // serde would quote a value.
            Self::Given(value) => Some(Kubeconfig::deserialize(value).map_err(|_| "a field has the wrong type")?),
        };
        let config = match kubeconfig {
            Some(kubeconfig) => Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?,
            None => Config::infer().await?,
        };
        let mut anonymous = config.clone();
        anonymous.auth_info = AuthInfo::default();
        Ok(Clients { address: config.cluster_url.clone(), own: config.try_into()?, anonymous: anonymous.try_into()? })
    }
}
