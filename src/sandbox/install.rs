//! Puts objects into the sandbox's cluster.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{
    error,
    landscape::{
        Connection,
        writer::{Change, Mode, Part, Writer},
    },
    resources::{Kind, crds, json},
};

const WAIT_DEADLINE: Duration = Duration::from_mins(2);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Installs or updates our CRDs, and waits until they are served.
pub async fn crds(cluster: &Connection, all: Vec<Value>) -> Result<()> {
    let install = async |crd: Value| {
        apply(cluster, &crds::CRD, crd.clone()).await?;
        let api_version = format!("{}/{}", json::text(&crd, "/spec/group"), json::text(&crd, "/spec/versions/0/name"));
        let kind = json::text(&crd, "/spec/names/kind");
        let is_served = || async { Ok(cluster.find_kind(&api_version, kind).await?.is_some()) };
        wait_for(is_served).await.with_context(|| format!("the CRD of {kind} was not established"))
    };
    try_join_all(all.into_iter().map(install)).await.map(drop)
}

/// Creates the object or merges it into the existing one, status included. Returns it as stored.
pub async fn apply(cluster: &Connection, kind: &Kind, mut object: Value) -> Result<Value> {
    let key = json::key(&object);
    let status = object.as_object_mut().and_then(|members| members.remove("status"));
    let write = async |part: Part, patch: &Value| {
        let plan = || async {
            let before = cluster.get_json(kind, &key).await?;
            let mut after = before.clone().unwrap_or_default();
            json_patch::merge(&mut after, patch);
            Ok((Some(Change::new(cluster, kind.clone(), part, before, after.clone())), after))
        };
        Writer::default().write(Mode::Send, plan).await.map(|done| done.stored.unwrap_or(done.value))
    };
    let stored = write(Part::Main, &object).await?;
    Ok(match status {
        Some(status) => write(Part::Status, &json!({"status": status})).await?,
        None => stored,
    })
}

/// Polls until `check` says yes. A cluster that is starting fails in many ways, so errors are retried.
pub async fn wait_for<F: Future<Output = error::Result<bool>>>(check: impl Fn() -> F) -> Result<()> {
    let deadline = Instant::now() + WAIT_DEADLINE;
    loop {
        match check().await {
            Ok(true) => return Ok(()),
            Ok(false) if Instant::now() > deadline => return Err(anyhow!("gave up after {WAIT_DEADLINE:?}")),
            Err(error) if Instant::now() > deadline => return Err(error.into()),
            _ => sleep(POLL_INTERVAL).await,
        }
    }
}
