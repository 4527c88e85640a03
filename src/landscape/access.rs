//! Turns a kubeconfig into clients.

use std::{net::IpAddr, path::Path};

use http::Uri;
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde::Deserialize;
use serde_json::Value;
use tower::BoxError;

use super::credentials::{Clients, without_secrets};
use crate::error::{Error, Result};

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

impl Access<'_> {
    /// Reads the kubeconfig and runs its exec plugin, and sends nothing. `cluster` is how the error names the cluster.
    pub(super) async fn clients(self, cluster: &str) -> Result<Clients> {
        let clients = async { Clients::new(self.config().await?).await };
        clients.await.map_err(|error| {
            let source = match self {
                Self::Default => "the default kubeconfig".into(),
                Self::File(path) => path.to_string_lossy(),
                Self::Given(_) => "its kubeconfig".into(),
            };
            Error::unavailable(format!("cannot connect to {cluster} with {source}: {}", without_secrets(&error)))
        })
    }

    async fn config(self) -> Result<Config, BoxError> {
        let options = KubeConfigOptions::default();
        let kubeconfig = match self {
            Self::Default => match Kubeconfig::read() {
                Ok(kubeconfig) if kubeconfig.current_context.is_some() => kubeconfig,
                _ => return Ok(Config::infer().await?),
            },
            Self::File(path) => Kubeconfig::read_from(path)?,
            // serde would quote a value.
            Self::Given(value) => Kubeconfig::deserialize(value).map_err(|_| "a field has the wrong type")?,
        };
        let named_proxy = named_proxy(&kubeconfig).map(str::parse::<Uri>).transpose()?;
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &options).await?;
        // As in kubectl: `NO_PROXY` does not overrule the kubeconfig, and the environment's proxy is not for loopback.
        if named_proxy.is_some() || is_loopback(&config.cluster_url) {
            config.proxy_url = named_proxy;
        }
        Ok(config)
    }
}

/// The `proxy-url` of the kubeconfig's current cluster.
fn named_proxy(kubeconfig: &Kubeconfig) -> Option<&str> {
    let context = kubeconfig.contexts.iter().find(|it| Some(&it.name) == kubeconfig.current_context.as_ref())?;
    let name = &context.context.as_ref()?.cluster;
    let cluster = kubeconfig.clusters.iter().find(|it| it.name == *name)?.cluster.as_ref()?;
    cluster.proxy_url.as_deref().filter(|url| !url.is_empty())
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
