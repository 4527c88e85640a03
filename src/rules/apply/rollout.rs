//! Whether a Deployment has rolled out, which is the health of most components.

use k8s_openapi::api::apps::v1::Deployment;

use super::component::{Health, LiveObjects};
use crate::error::Result;

/// The health of a component that is ready once its Deployment has rolled out.
pub fn deployment_health(live: &LiveObjects, name: &str) -> Result<Health> {
    let cause = match live.get::<Deployment>(name)? {
        Some(deployment) => rollout_pending(&deployment),
        None => Some("it does not exist".to_owned()),
    };
    Ok(Health::unless_pending(cause.map(|cause| format!("Deployment {name}: {cause}"))))
}

/// What a Deployment still waits for, if anything.
pub fn rollout_pending(deployment: &Deployment) -> Option<String> {
    let status = deployment.status.clone().unwrap_or_default();
    if status.observed_generation.unwrap_or_default() < deployment.metadata.generation.unwrap_or_default() {
        return Some("the seed has not acted on its latest change".into());
    }
    let wanted = deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or_default();
    let all = status.replicas.unwrap_or_default();
    let updated = status.updated_replicas.unwrap_or_default();
    let available = status.available_replicas.unwrap_or_default();
    if [all, updated, available] == [wanted; 3] {
        return None;
    }
    let failure =
        status.conditions.into_iter().flatten().find(|it| it.type_ == "ReplicaFailure" && it.status == "True");
    let cause = failure.map(|failure| format!(": {}", failure.message.unwrap_or_default())).unwrap_or_default();
    Some(format!("it wants {wanted} pod(s) and has {all}, {updated} up to date and {available} available{cause}"))
}
