//! Plays a Shoot's gardener-resource-manager: it applies ManagedResources to the real Shoot, issues real tokens, and
//! admits real Nodes.
//!
//! Like the real one, it does nothing while its Deployment is stopped, and deletes the objects of a deleted
//! ManagedResource. Unlike it, it serves no webhooks, undoes no drift, and leaves out what the sandbox cannot run.

mod adapt;
mod managed;
pub mod nodes;
mod tokens;

use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::apps::v1::Deployment;

use super::deployments::replicas;
use crate::{
    error::Result,
    landscape::{Client, Connection, Filter},
    resources::full::resource_manager::ManagedResource,
    rules::resource_manager::NAME,
};

/// How often a pass must look for tokens that are due.
pub const LOOK_AT_TOKENS_AFTER: Duration = Duration::from_hours(1);
/// How often a pass must look at the health of Pods, where there are any.
pub const LOOK_AT_PODS_AFTER: Duration = Duration::from_secs(3);

/// Whether the control plane has one that should run.
pub async fn is_running(seed: Client<'_>) -> Result<bool> {
    let deployment: Option<Deployment> = seed.object(NAME).get().await?;
    Ok(deployment.is_some_and(|deployment| replicas(&deployment) > 0))
}

/// Makes one pass over a control plane's ManagedResources and requests for tokens.
pub async fn run(seed: Client<'_>, shoot: &Connection, has_real_nodes: bool) -> Result<()> {
    let resources: Vec<ManagedResource> = seed.list(Filter::None).await?;
    let manager = managed::Manager { seed, shoot, has_real_nodes };
    try_join_all(resources.iter().filter(|it| it.is_for_shoot()).map(|resource| manager.reconcile(resource))).await?;
    tokens::renew_all(seed, shoot).await
}
