//! Reports Deployments as rolled out, though no Pod runs.

use serde_json::json;

use crate::{
    error::Result,
    landscape::writer::Part,
    operations::worker::namespace::ControlPlane,
    resources::{
        Object, SIMULATED_LABEL,
        workloads::{Deployment, MCM_DEPLOYMENT_NAME},
    },
};

/// Returns whether MCM has a replica.
pub async fn report_ready(plane: ControlPlane<'_>) -> Result<bool> {
    let mut is_mcm_running = false;
    for deployment in plane.seed.list::<Deployment>(plane.namespace).await? {
        let (metadata, replicas) = (&deployment.view.metadata, deployment.view.spec.replicas);
        is_mcm_running |= metadata.name == MCM_DEPLOYMENT_NAME && replicas > 0 && !metadata.is_deleting();
        // The API server stores no count of 0.
        let count = (replicas > 0).then_some(replicas);
        let conditions = [("Available", "MinimumReplicasAvailable"), ("Progressing", "NewReplicaSetAvailable")].map(
            |(r#type, reason)| json!({"type": r#type, "status": "True", "reason": reason, "message": "Simulated: no Pod runs."}),
        );
        let status = json!({
            "observedGeneration": metadata.generation, "conditions": conditions,
            "replicas": count, "updatedReplicas": count, "readyReplicas": count, "availableReplicas": count,
        });
        let mark = json!({"metadata": {"labels": {SIMULATED_LABEL: "true"}}});
        plane.patch(&Deployment::KIND, &deployment.json, Part::Main, &mark).await?;
        plane.patch(&Deployment::KIND, &deployment.json, Part::Status, &json!({"status": status})).await?;
    }
    Ok(is_mcm_running)
}
