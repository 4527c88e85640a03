//! The facets of each kind.

use super::{Facets, Health};
use crate::{
    resources::{
        gardener::{OperationState, OperationType, Seed, Shoot},
        kubermatic::Cluster,
    },
    rules::{garden::shoot_status, kubermatic::lifecycle, operation},
};

pub fn of_shoot(shoot: &Shoot) -> Facets<'_> {
    Facets {
        seed: shoot.seed_name().unwrap_or_default(),
        provider: &shoot.spec.provider.r#type,
        version: shoot.spec.kubernetes.version.as_deref().unwrap_or_default(),
        health: shoot_status::health(shoot),
        state: state(shoot),
        hibernated: shoot.status.hibernated,
        ..(&shoot.metadata).into()
    }
}

pub fn state(shoot: &Shoot) -> &'static str {
    let (wants_sleep, is_asleep) = (shoot.spec.hibernation.enabled, shoot.status.hibernated);
    match (shoot.status.last_operation.unwrap_or_default().state, operation::next(shoot)) {
        (OperationState::Failed, _) => "Failed",
        (OperationState::Error, _) => "Error",
        (_, OperationType::Delete) => "Deleting",
        (_, OperationType::Migrate) => "Migrating",
        (_, OperationType::Restore) => "Restoring",
        _ if shoot.seed_name().is_none() => "Unscheduled",
        (_, OperationType::Create) => "Creating",
        _ if wants_sleep && is_asleep => "Hibernated",
        _ if wants_sleep => "Hibernating",
        _ if is_asleep => "Waking",
        (OperationState::Succeeded, _) => "Ready",
        _ => "Reconciling",
    }
}

pub fn of_seed(seed: &Seed) -> Facets<'_> {
    let health = seed.status.conditions.iter().map(|condition| condition.status).max();
    Facets {
        title: &seed.spec.provider.region,
        seed: &seed.metadata.name,
        provider: &seed.spec.provider.r#type,
        version: seed.status.kubernetes_version.trim_start_matches('v'),
        health: health.map_or(Health::Unknown, Health::from),
        ..(&seed.metadata).into()
    }
}

/// How many Shoots a Seed takes. Kubernetes writes 2000 as `2k`.
pub fn capacity(seed: &Seed) -> Option<u32> {
    let quantity = seed.status.allocatable.get("shoots")?;
    let text = quantity.as_str().map_or_else(|| quantity.to_string(), str::to_owned);
    let scaled = |(suffix, factor): (&str, u32)| text.strip_suffix(suffix)?.parse::<u32>().ok()?.checked_mul(factor);
    [("", 1), ("k", 1000), ("M", 1_000_000), ("Ki", 1024)].into_iter().find_map(scaled)
}

/// `kkp_version` is that of the running KKP.
pub fn of_cluster<'a>(cluster: &'a Cluster, seed: &'a str, kkp_version: Option<&str>) -> Facets<'a> {
    let (initialized, phase) = (lifecycle::is_initialized(cluster, kkp_version), &cluster.status.phase);
    let is_up = lifecycle::unhealthy_components(cluster).is_empty();
    Facets {
        title: &cluster.spec.human_readable_name,
        seed,
        provider: &cluster.spec.cloud.provider_name,
        version: &cluster.spec.version,
        health: match (initialized, is_up) {
            (false, _) => Health::Progressing,
            (true, false) => Health::Unhealthy,
            (true, true) => Health::Healthy,
        },
        state: if phase.is_empty() { lifecycle::phase(cluster, initialized) } else { phase },
        ..(&cluster.metadata).into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::json::merged, testing::view};

    #[test]
    fn a_shoots_state_says_what_it_is_doing() {
        let last = |r#type: &str, state: &str| json!({"status": {"lastOperation": {"type": r#type, "state": state}}});
        let ready =
            merged(json!({"spec": {"seedName": "a"}, "status": {"seedName": "a"}}), &last("Create", "Succeeded"));
        let (wants_sleep, asleep) =
            (json!({"spec": {"hibernation": {"enabled": true}}}), json!({"status": {"hibernated": true}}));
        for (patch, expected) in [
            (json!({}), "Ready"),
            (json!({"spec": null, "status": null}), "Unscheduled"),
            (json!({"status": null}), "Creating"),
            (json!({"spec": {"seedName": "b"}}), "Migrating"),
            (json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}), "Deleting"),
            (last("Migrate", "Succeeded"), "Restoring"),
            (last("Reconcile", "Processing"), "Reconciling"),
            (last("Delete", "Failed"), "Failed"),
            (merged(wants_sleep.clone(), &asleep), "Hibernated"),
            (wants_sleep, "Hibernating"),
            (asleep, "Waking"),
        ] {
            assert_eq!(state(&view(merged(ready.clone(), &patch))), expected);
        }
    }

    #[test]
    fn capacity_is_read_as_kubernetes_writes_it() {
        for (quantity, expected) in
            [(json!("2k"), Some(2000)), (json!("250"), Some(250)), (json!(7), Some(7)), (json!("x"), None)]
        {
            assert_eq!(capacity(&view(json!({"status": {"allocatable": {"shoots": quantity}}}))), expected);
        }
    }
}
