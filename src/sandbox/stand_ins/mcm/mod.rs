//! Plays the machine-controller-manager (MCM): rollouts, MachineSets, Machines and their VMs.

pub mod bootstrap;
mod deployments;
pub mod drain;
pub mod lease;
mod machines;
mod ownership;
mod pass;
mod rollout;
mod sets;

use self::pass::McmPass;
use super::{cloud::Cloud, nodes::NodeStates};
use crate::{error::Result, landscape::Client, resources::Meta};

/// Takes each of a namespace's machine objects one step further. Returns whether one waits for time to pass.
///
/// `nodes` is `None` for a Shoot of the demo, whose machines have no API server to join.
pub async fn run(client: Client<'_>, namespace: &Meta, cloud: &Cloud, nodes: Option<NodeStates>) -> Result<bool> {
    let pass = McmPass::read(client, namespace, cloud, nodes).await?;
    pass.protect_what_machines_need().await?;
    pass.destroy_orphans()?;
    let mut is_waiting = false;
    for machine in &pass.machines {
        is_waiting |= machines::reconcile(&pass, machine).await?;
    }
    for set in &pass.sets {
        sets::reconcile(&pass, set).await?;
    }
    for deployment in &pass.deployments {
        deployments::reconcile(&pass, deployment).await?;
    }
    Ok(is_waiting)
}
