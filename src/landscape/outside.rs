//! Probes a cluster that a user has registered. Whatever it answers is untrusted and bounded.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::resources::{
    kubernetes::Node,
    user_machines::{MACHINES_PATH, UserMachine},
};

const CALL_DEADLINE: Duration = Duration::from_secs(10);
const LIST_DEADLINE: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 4 * 1024 * 1024;
const PAGE_SIZE: usize = 100;
/// Kubernetes itself supports 5,000 nodes.
const MAX_PAGES: usize = 100;

/// Why a call failed. It holds no text from the other side, which would turn a kubeconfig into a
/// way to read whatever Espalier's network can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProbeError {
    #[error("no connection or no answer in time; check the address and the certificates")]
    Unreachable,
    #[error("the answer has status {0}")]
    Status(u16),
    #[error("the answer is too large, or not that of a Kubernetes API server")]
    Unreadable,
}

/// A connection to a cluster that is no part of the landscape, such as a Plant's or a KKP user cluster.
pub struct ExternalCluster(Client);

impl ExternalCluster {
    /// Prepares the connection, unless `kubeconfig` is unusable. It must have passed `vet_kubeconfig`.
    ///
    /// Errors are dropped here and below, because they can quote the kubeconfig or the other side.
    pub async fn connect(kubeconfig: Value) -> Option<Self> {
        let kubeconfig = Kubeconfig::deserialize(kubeconfig).ok()?;
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.ok()?;
        config.try_into().ok().map(Self)
    }

    /// Fails unless the cluster's `/healthz` succeeds.
    pub async fn check_health(&self) -> Result<(), ProbeError> {
        self.get("/healthz").await.map(drop)
    }

    /// The cluster's version of Kubernetes.
    pub async fn version(&self) -> Result<String, ProbeError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            git_version: String,
        }
        Ok(parse::<Version>(&self.get("/version").await?)?.git_version)
    }

    /// Lists the cluster's nodes, and keeps of each only what `summarize` returns.
    pub async fn nodes<T>(&self, summarize: fn(&Node) -> T) -> Result<Vec<T>, ProbeError> {
        self.list("/api/v1/nodes", summarize).await
    }

    /// Lists the Machines of KKP's machine-controller.
    pub async fn machines(&self) -> Result<Vec<UserMachine>, ProbeError> {
        self.list(MACHINES_PATH, UserMachine::clone).await
    }

    async fn list<K: DeserializeOwned, T>(&self, path: &str, summarize: fn(&K) -> T) -> Result<Vec<T>, ProbeError> {
        tokio::time::timeout(LIST_DEADLINE, self.pages(path, summarize)).await.unwrap_or(Err(ProbeError::Unreachable))
    }

    async fn pages<K: DeserializeOwned, T>(&self, path: &str, summarize: fn(&K) -> T) -> Result<Vec<T>, ProbeError> {
        #[derive(Deserialize)]
        struct Page<'a> {
            metadata: ListMeta,
            #[serde(borrow)]
            items: Option<Vec<&'a RawValue>>,
        }
        let mut kept = Vec::new();
        let mut token = String::new();
        for _ in 0..MAX_PAGES {
            let escaped: String = form_urlencoded::byte_serialize(token.as_bytes()).collect();
            let body = self.get(&format!("{path}?limit={PAGE_SIZE}&continue={escaped}")).await?;
            let Page { metadata, items } = parse(&body)?;
            let items = items.unwrap_or_default();
            if items.len() > PAGE_SIZE {
                break;
            }
            for item in items {
                kept.push(summarize(&parse(item.get().as_bytes())?));
            }
            token = metadata.continue_.unwrap_or_default();
            if token.is_empty() {
                return Ok(kept);
            }
        }
        Err(ProbeError::Unreadable)
    }

    async fn get(&self, path: &str) -> Result<Bytes, ProbeError> {
        let call = async {
            let request = http::Request::get(path).body(Vec::new().into()).map_err(|_| ProbeError::Unreadable)?;
            let response = self.0.send(request).await.map_err(|_| ProbeError::Unreachable)?;
            if !response.status().is_success() {
                return Err(ProbeError::Status(response.status().as_u16()));
            }
            let body = Limited::new(response.into_body(), MAX_BODY_BYTES).collect().await;
            Ok(body.map_err(|_| ProbeError::Unreadable)?.to_bytes())
        };
        tokio::time::timeout(CALL_DEADLINE, call).await.unwrap_or(Err(ProbeError::Unreachable))
    }
}

fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, ProbeError> {
    serde_json::from_slice(body).map_err(|_| ProbeError::Unreadable)
}
