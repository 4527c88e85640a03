//! Puts CRDs and other ready-made manifests into the sandbox's clusters.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::future::{BoxFuture, try_join_all};
use kube::core::TypeMeta;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::{
    error,
    landscape::{
        Client, Connection,
        writer::{Change, Part, WritePolicy},
    },
    resources::{Kind, crds, full, json},
};

/// How long any one step of the start may take.
pub const WAIT_DEADLINE: Duration = Duration::from_mins(2);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The client by which the sandbox itself writes. It always sends, whatever the controllers may do.
pub fn client(cluster: &Connection) -> Client<'_> {
    Client::new(cluster, WritePolicy::default())
}

/// Installs or updates the CRDs in these YAML documents, and waits until they are served.
pub async fn crds(cluster: &Connection, documents: &str) -> Result<()> {
    let manifests = crds::parse(documents)?;
    let crd_kind = crds::CRD;
    try_join_all(manifests.iter().map(|manifest| apply(cluster, &crd_kind, Part::Main, manifest))).await?;
    // They are established together, so asking for one at a time takes no longer and spares the server.
    for manifest in manifests {
        let Crd { spec } = full::from_json(&crd_kind, manifest).map_err(error::Error::from)?;
        let kind = &spec.names.kind;
        for version in &spec.versions {
            let api_version = format!("{}/{}", spec.group, version.name);
            wait_for(&|| Box::pin(async { Ok(cluster.find_kind(&api_version, kind).await?.is_some()) }))
                .await
                .with_context(|| format!("the CRD of {kind} was not established"))?;
        }
    }
    Ok(())
}

/// Installs or updates the objects in these YAML documents, in their order.
pub async fn manifests(cluster: &Connection, documents: &str) -> Result<()> {
    for manifest in crds::parse(documents)? {
        let TypeMeta { api_version, kind } = TypeMeta::deserialize(&manifest)?;
        let served = cluster.find_kind(&api_version, &kind).await?;
        apply(cluster, &served.with_context(|| format!("the sandbox does not serve {kind}"))?, Part::Main, &manifest)
            .await?;
    }
    Ok(())
}

/// Creates the object that a manifest describes, or merges the manifest into `part` of the existing one.
pub async fn apply(cluster: &Connection, kind: &Kind, part: Part, manifest: &Value) -> error::Result<()> {
    let key = json::key(manifest);
    let plan = async || {
        let live = cluster.get_json(kind, &key).await?;
        let merged = json::merged(live.clone().unwrap_or_default(), manifest);
        Ok((Some(Change::new(kind.clone(), part, live, merged)), ()))
    };
    client(cluster).write(&|| Box::pin(plan())).await.map(drop)
}

/// Polls until `check` says yes. A cluster that is starting fails in many ways, so errors are retried.
pub async fn wait_for<'a>(check: &(dyn Fn() -> BoxFuture<'a, error::Result<bool>> + Sync + 'a)) -> Result<()> {
    let deadline = Instant::now() + WAIT_DEADLINE;
    loop {
        match check().await {
            Ok(true) => return Ok(()),
            Ok(false) if Instant::now() > deadline => bail!("gave up after {WAIT_DEADLINE:?}"),
            Err(error) if Instant::now() > deadline => return Err(error.into()),
            _ => sleep(POLL_INTERVAL).await,
        }
    }
}

/// The part of a CRD that says under which names its kind is served.
#[derive(Deserialize)]
struct Crd {
    spec: CrdSpec,
}

#[derive(Deserialize)]
struct CrdSpec {
    group: String,
    names: CrdNames,
    versions: Vec<CrdVersion>,
}

#[derive(Deserialize)]
struct CrdNames {
    kind: String,
}

#[derive(Deserialize)]
struct CrdVersion {
    name: String,
}
