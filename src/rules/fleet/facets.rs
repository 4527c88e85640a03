//! What lists filter, sort and count by, and how each kind gives it.

use jiff::Timestamp;
use serde_json::Value;

use super::{health::Health, phase::phase};
use crate::{
    resources::{
        Meta, Pairs,
        gardener::{Seed, Shoot, shoot::Pool},
        kubermatic::Cluster,
    },
    rules::{attention::Attention, garden::shoot_status_label, kubermatic::lifecycle},
};

/// What the rows of all lists have in common. What does not apply to a kind is empty.
#[derive(Clone, Copy, Debug)]
pub struct Facets<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub labels: &'a Pairs,
    pub created: Option<Timestamp>,
    pub simulated: bool,
    /// A second name, for people.
    pub title: &'a str,
    pub seed: &'a str,
    pub provider: &'a str,
    pub version: &'a str,
    pub health: Health,
    pub state: &'a str,
    pub hibernated: bool,
    pub region: &'a str,
    pub pools: &'a [Pool],
    /// It takes a look at the seed, so a list adds it only if its filter or its order needs it.
    pub attention: Option<&'a Attention>,
}

impl<'a> From<&'a Meta> for Facets<'a> {
    fn from(meta: &'a Meta) -> Self {
        Self {
            namespace: &meta.namespace,
            name: &meta.name,
            labels: &meta.labels,
            created: meta.creation_timestamp,
            simulated: meta.is_simulated(),
            title: "",
            seed: "",
            provider: "",
            version: "",
            health: Health::Healthy,
            state: "",
            hibernated: false,
            region: "",
            pools: &[],
            attention: None,
        }
    }
}

/// The facets of a Shoot.
pub fn of_shoot(shoot: &Shoot) -> Facets<'_> {
    Facets {
        seed: shoot.seed_name().unwrap_or_default(),
        provider: &shoot.spec.provider.r#type,
        version: shoot.spec.kubernetes.version.as_deref().unwrap_or_default(),
        health: shoot_status_label::health(shoot),
        state: phase(shoot).into(),
        hibernated: shoot.status.hibernated,
        region: &shoot.spec.region,
        pools: &shoot.spec.provider.workers,
        ..(&shoot.metadata).into()
    }
}

/// The facets of a Seed. Its health is that of its worst condition.
pub fn of_seed(seed: &Seed) -> Facets<'_> {
    let health = seed.status.conditions.iter().map(|condition| condition.status).max();
    Facets {
        region: &seed.spec.provider.region,
        seed: &seed.metadata.name,
        provider: &seed.spec.provider.r#type,
        version: seed.status.kubernetes_version.trim_start_matches('v'),
        health: health.map_or(Health::Unknown, Health::from),
        ..(&seed.metadata).into()
    }
}

/// How many Shoots a Seed takes.
pub fn capacity(seed: &Seed) -> Option<u32> {
    whole_quantity(seed.status.allocatable.get("shoots")?)?.try_into().ok()
}

/// Reads a quantity that is a whole number. Kubernetes writes 2000 as `2k`.
pub fn whole_quantity(quantity: &Value) -> Option<i64> {
    const DECIMAL: [&str; 6] = ["", "k", "M", "G", "T", "P"];
    const BINARY: [&str; 6] = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];
    let text = quantity.as_str().map_or_else(|| quantity.to_string(), str::to_owned);
    let decimal = DECIMAL.into_iter().zip((0..).map(|power| 1000_i64.pow(power)));
    let binary = BINARY.into_iter().zip((0..).map(|power| 1024_i64.pow(power)));
    let scaled = |(suffix, factor): (&str, i64)| text.strip_suffix(suffix)?.parse::<i64>().ok()?.checked_mul(factor);
    decimal.chain(binary).find_map(scaled)
}

/// The facets of a KKP Cluster on `seed`. `kkp_version` is that of the running KKP.
pub fn of_cluster<'a>(cluster: &'a Cluster, seed: &'a str, kkp_version: Option<&str>) -> Facets<'a> {
    let initialized = lifecycle::is_initialized(cluster, kkp_version);
    let phase = &cluster.status.phase;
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
        state: if phase.is_empty() { lifecycle::phase(cluster, initialized).as_str() } else { phase },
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
        let wants_sleep = json!({"spec": {"hibernation": {"enabled": true}}});
        let asleep = json!({"status": {"hibernated": true}});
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
            assert_eq!(of_shoot(&view(merged(ready.clone(), &patch))).state, expected);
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
