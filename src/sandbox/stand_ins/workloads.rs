//! Reports on Deployments: truly where a program runs for one, and otherwise as rolled out, though no Pod runs.

use std::collections::BTreeMap;

use serde_json::json;

use super::pods::State;
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::objects::Objects,
    resources::{Object, SIMULATED_LABEL, Whole, workloads::Deployment},
};

/// The Deployments for which a program runs, by name.
pub type Real = BTreeMap<&'static str, State>;

pub async fn report(plane: Objects<'_>, deployments: &[Whole<Deployment>], real: &Real) -> Result<()> {
    for deployment in deployments {
        let (metadata, replicas) = (&deployment.view.metadata, deployment.view.spec.replicas);
        let state = real.get(metadata.name.as_str());
        let is_available = matches!(state, None | Some(State::Ready | State::Stopped));
        let message = if state.is_some() {
            "Simulated: one local process stands for its Pods."
        } else {
            "Simulated: no Pod runs."
        };
        let condition = |r#type: &str, holds: bool, reason: &str, message: &str| json!({"type": r#type, "status": if holds { "True" } else { "False" }, "reason": reason, "message": message});
        let reason = if is_available { "MinimumReplicasAvailable" } else { "MinimumReplicasUnavailable" };
        let mut conditions = vec![
            condition("Available", is_available, reason, message),
            condition("Progressing", true, "NewReplicaSetAvailable", message),
        ];
        if let Some(State::Failing(cause)) = state {
            conditions.push(condition("ReplicaFailure", true, "FailedCreate", cause));
        }
        // The API server stores no count of 0.
        let count = (replicas > 0).then_some(replicas);
        let ready = count.filter(|_| is_available);
        let status = json!({
            "observedGeneration": metadata.generation, "conditions": conditions,
            "replicas": count, "updatedReplicas": count, "readyReplicas": ready, "availableReplicas": ready,
        });
        if state.is_none() {
            let mark = json!({"metadata": {"labels": {SIMULATED_LABEL: "true"}}});
            plane.patch(&Deployment::KIND, &deployment.json, Part::Main, &mark).await?;
        }
        plane.patch(&Deployment::KIND, &deployment.json, Part::Status, &json!({"status": status})).await?;
    }
    Ok(())
}
