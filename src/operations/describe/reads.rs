//! The live reads that a tree can do without.

use std::time::Duration;

use futures::future::BoxFuture;
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::Pod,
};

use crate::{
    error::{Error, Result},
    landscape::{Client, Filter},
    resources::{FromJson, Kind, full::Resource},
};

const DEADLINE: Duration = Duration::from_secs(2);

/// The workloads in a control plane's namespace.
pub struct Workloads {
    /// `None` if they cannot be listed. The others are empty then.
    pub deployments: Option<Vec<Deployment>>,
    pub stateful_sets: Vec<StatefulSet>,
    pub pods: Vec<Pod>,
}

/// Lists the workloads in the client's namespace.
pub async fn workloads(client: Client<'_>) -> Workloads {
    let [deployments, stateful_sets, pods] = [Deployment::KIND, StatefulSet::KIND, Pod::KIND];
    let (deployments, stateful_sets, pods) =
        tokio::join!(list(client, &deployments), list(client, &stateful_sets), list(client, &pods));
    Workloads { deployments, stateful_sets: stateful_sets.unwrap_or_default(), pods: pods.unwrap_or_default() }
}

/// The objects of one kind in the client's namespace, if they can be listed in time.
pub async fn list<T: FromJson>(client: Client<'_>, kind: &Kind) -> Option<Vec<T>> {
    promptly(Box::pin(client.list_of(kind, Filter::None))).await
}

/// Gives up on a read that fails or is slow. The cause stays in the log, since it can name Espalier's own account.
pub async fn promptly<T>(read: BoxFuture<'_, Result<T>>) -> Option<T> {
    let late = |_| Err(Error::unavailable(format!("no answer within {DEADLINE:?}")));
    let result = tokio::time::timeout(DEADLINE, read).await.unwrap_or_else(late);
    result.inspect_err(|error| tracing::debug!(error = error.to_string(), "a description lacks a part")).ok()
}
