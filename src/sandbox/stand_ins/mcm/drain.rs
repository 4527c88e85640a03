//! Empties a real Node before its machine goes. Evictions leave it to the API server to keep disruption budgets.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{
    core::v1::{Node, Pod},
    policy::v1::Eviction,
};

use crate::{
    error::Result,
    landscape::{Client, writer::Part},
    resources::{
        full::{self, Resource, Typed, machines::Machine},
        machines::FORCE_DELETION_LABEL,
    },
    rules::policy::time_left,
    sandbox::stand_ins::{listed, nodes},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_hours(2);
/// The API server asks a refused caller to come back in ten seconds, and the other machines must not wait for that.
const EVICTION_DEADLINE: Duration = Duration::from_secs(3);

/// Cordons the Node, and asks for the eviction of its Pods. Says whether the machine may go.
pub async fn step(shoot: Client<'_>, machine: &Machine, node: &Node) -> Result<bool> {
    if machine.label(FORCE_DELETION_LABEL) == Some("True") || is_overdue(machine) {
        return Ok(true);
    }
    listed::edit(shoot, node, Part::Main, &|live| live.spec.get_or_insert_default().unschedulable = Some(true)).await?;
    let mut pods = nodes::pods_on(shoot, node).await?;
    pods.retain(|pod| !pod.metadata.owner_references.iter().flatten().any(|owner| owner.kind == "DaemonSet"));
    let kind = Pod::KIND;
    for key in pods.iter().filter(|pod| !pod.is_deleting()).map(Typed::key) {
        let eviction = full::to_json(&Eviction { metadata: full::metadata(&key), delete_options: None });
        let request = shoot.cluster().issue(&kind, &key, "eviction", &eviction);
        // One that its budget refuses is asked for again in the next pass.
        drop(tokio::time::timeout(EVICTION_DEADLINE, request).await);
    }
    Ok(pods.is_empty())
}

fn is_overdue(machine: &Machine) -> bool {
    let chosen = machine.spec.drain_timeout.as_ref().and_then(|text| text.parse::<SignedDuration>().ok());
    let timeout = chosen.map_or(DEFAULT_TIMEOUT, SignedDuration::unsigned_abs);
    let since = machine.metadata.deletion_timestamp.as_ref();
    since.is_some_and(|since| time_left(since.0, timeout, Timestamp::now()).is_none())
}
