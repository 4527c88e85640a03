//! Reports on Deployments: truly where a program runs for one, and otherwise as rolled out, though no Pod runs.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{Deployment, DeploymentCondition};

use super::{listed, pods::PodState};
use crate::{
    error::Result,
    landscape::{Client, writer::Part},
    resources::{SIMULATED_LABEL, full::Typed},
};

/// The states of the programs that run for Deployments, by name.
pub type ProgramStates = BTreeMap<&'static str, PodState>;

/// Writes each Deployment's status, and labels those without a program as simulated.
pub async fn report(client: Client<'_>, deployments: &[Deployment], programs: &ProgramStates) -> Result<()> {
    for deployment in deployments {
        let state = programs.get(deployment.name());
        if state.is_none() {
            listed::edit(client, deployment, Part::Main, &|live| live.set_label(SIMULATED_LABEL, "true")).await?;
        }
        listed::edit(client, deployment, Part::Status, &|live| set_status(live, deployment, state)).await?;
    }
    Ok(())
}

/// How many Pods a Deployment asks for.
pub fn replicas(deployment: &Deployment) -> i32 {
    deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1)
}

/// The status is for `observed`, the Deployment that `state` comes from. The live one may be newer.
fn set_status(live: &mut Deployment, observed: &Deployment, state: Option<&PodState>) {
    let is_available = matches!(state, None | Some(PodState::Ready | PodState::Stopped));
    let availability = if is_available { "MinimumReplicasAvailable" } else { "MinimumReplicasUnavailable" };
    let message = match state {
        Some(_) => "Simulated: one local process stands for its Pods.",
        None => "Simulated: no Pod runs.",
    };
    let mut conditions = vec![
        condition("Available", is_available, availability, message),
        condition("Progressing", true, "NewReplicaSetAvailable", message),
    ];
    if let Some(cause) = state.and_then(PodState::failure) {
        conditions.push(condition("ReplicaFailure", true, "FailedCreate", cause));
    }
    // The API server stores no count of 0.
    let count = Some(replicas(observed)).filter(|count| *count > 0);

    let status = live.status.get_or_insert_default();
    status.observed_generation = observed.metadata.generation;
    status.conditions = Some(conditions);
    status.replicas = count;
    status.updated_replicas = count;
    status.ready_replicas = count.filter(|_| is_available);
    status.available_replicas = status.ready_replicas;
}

fn condition(r#type: &str, holds: bool, reason: &str, message: &str) -> DeploymentCondition {
    DeploymentCondition {
        type_: r#type.into(),
        status: if holds { "True" } else { "False" }.into(),
        reason: Some(reason.into()),
        message: Some(message.into()),
        ..DeploymentCondition::default()
    }
}
