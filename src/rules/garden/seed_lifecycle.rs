//! What a gardenlet's silence means for its Seed and its Shoots. Only the gardenlet takes it back.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::seed_checks::{BACKUP_BUCKETS_READY, EXTENSIONS_READY};
use crate::{
    resources::{
        Whole,
        gardener::{
            ManagedSeed, OPERATION_ANNOTATION, Seed, SeedLease, Shoot,
            conditions::{ShootCondition, ShootConditionType, Status, find},
            seed::EXPIRED_CERTIFICATE_ANNOTATION,
        },
        json,
    },
    rules::{
        commands::RECONCILE,
        conditions::{self, Finding},
        policy::{SeedPolicy, time_left},
        shoot::seed::GARDENLET_READY,
    },
};

const REASON: &str = "StatusUnknown";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    NeverReported,
    /// The Lease is good for this long.
    Alive(Duration),
    /// The Lease has lapsed, and the Seed does not say so yet.
    Silent,
    /// The Shoots keep their conditions for this long.
    InGrace(Duration),
    Lost,
}

pub fn judge(seed: &Seed, lease: Option<&SeedLease>, policy: &SeedPolicy, now: Timestamp) -> Verdict {
    let conditions = &seed.status.conditions;
    // These two come from the garden, and are no sign of a gardenlet.
    if conditions.iter().all(|it| [EXTENSIONS_READY, BACKUP_BUCKETS_READY].contains(&it.r#type.as_str())) {
        return Verdict::NeverReported;
    }
    let renewed = lease.and_then(|lease| lease.spec.renew_time);
    if let Some(left) = renewed.and_then(|renewed| time_left(renewed, policy.monitor_period.0, now)) {
        return Verdict::Alive(left);
    }
    let grace = policy.shoot_monitor_period.map_or(policy.monitor_period.0.saturating_mul(5), |span| span.0);
    match find(conditions, GARDENLET_READY).filter(|ready| ready.status == Status::Unknown) {
        None => Verdict::Silent,
        Some(ready) => {
            let left = ready.last_transition_time.and_then(|since| time_left(since, grace, now));
            left.map_or(Verdict::Lost, Verdict::InGrace)
        }
    }
}

pub fn seed_patch(seed: &Whole<Seed>, now: Timestamp) -> Value {
    let finding = Finding::new(GARDENLET_READY, Status::Unknown, REASON, "The gardenlet no longer renews its Lease.");
    json!({"status": {"conditions": conditions::apply(json::items(&seed.json, "/status/conditions"), &[finding], now)}})
}

/// A gardenlet whose certificate has expired cannot come back by itself. Its ManagedSeed is
/// reconciled once per certificate, which bootstraps a new one.
pub fn managed_seed_patch(seed: &Seed, managed: &ManagedSeed, now: Timestamp) -> Option<Value> {
    let expiry = seed.status.client_certificate_expiration_timestamp.filter(|expiry| *expiry < now)?;
    (managed.metadata.annotated_time(EXPIRED_CERTIFICATE_ANNOTATION) != Some(expiry)).then(|| {
        json!({"metadata": {"annotations": {OPERATION_ANNOTATION: RECONCILE, EXPIRED_CERTIFICATE_ANNOTATION: expiry}}})
    })
}

/// What the gardenlet keeps current: the name of each list, the list, and the types in it.
fn reported(shoot: &Shoot) -> [(&'static str, &[ShootCondition], Vec<ShootConditionType>); 2] {
    use ShootConditionType as Type;
    let mut conditions =
        vec![Type::APIServerAvailable, Type::ControlPlaneHealthy, Type::ObservabilityComponentsHealthy];
    conditions.extend((!shoot.is_workerless()).then_some(Type::EveryNodeReady));
    conditions.push(Type::SystemComponentsHealthy);
    let constraints = vec![Type::HibernationPossible, Type::MaintenancePreconditionsSatisfied];
    [("conditions", &shoot.status.conditions, conditions), ("constraints", &shoot.status.constraints, constraints)]
}

/// Whether the Shoot runs on this seed and still shows something that its gardenlet said.
pub fn needs_marking(shoot: &Shoot, seed: &str) -> bool {
    shoot.status.seed_name == seed
        && reported(shoot).into_iter().any(|(_, list, types)| {
            types.into_iter().any(|r#type| !list.contains(&ShootCondition { r#type, status: Status::Unknown }))
        })
}

pub fn shoot_patch(shoot: &Whole<Shoot>, now: Timestamp) -> Value {
    let message = "The gardenlet of this Shoot's seed no longer renews its Lease.";
    let lists = reported(&shoot.view).into_iter().map(|(name, _, types)| {
        let findings: Vec<Finding> =
            types.iter().map(|r#type| Finding::new(format!("{type:?}"), Status::Unknown, REASON, message)).collect();
        (name, conditions::apply(json::items(&shoot.json, &format!("/status/{name}")), &findings, now))
    });
    json!({"status": lists.collect::<Value>()})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::view;

    #[test]
    fn the_grace_period_starts_when_the_seed_is_marked() {
        let now: Timestamp = "2026-01-01T12:00:00Z".parse().unwrap();
        let ago = |seconds: u64| now - Duration::from_secs(seconds);
        for (r#type, status, since, renewed, expected) in [
            (EXTENSIONS_READY, "True", 9999, None, Verdict::NeverReported),
            (GARDENLET_READY, "Unknown", 9999, Some(30), Verdict::Alive(Duration::from_secs(10))),
            (GARDENLET_READY, "True", 9999, Some(40), Verdict::Silent),
            (GARDENLET_READY, "False", 9999, None, Verdict::Silent),
            (GARDENLET_READY, "Unknown", 150, Some(9999), Verdict::InGrace(Duration::from_secs(50))),
            (GARDENLET_READY, "Unknown", 200, Some(9999), Verdict::Lost),
        ] {
            let condition = json!({"type": r#type, "status": status, "lastTransitionTime": ago(since)});
            let seed = view(json!({"status": {"conditions": [condition]}}));
            let lease = renewed.map(|seconds| view(json!({"spec": {"renewTime": ago(seconds)}})));
            assert_eq!(judge(&seed, lease.as_ref(), &SeedPolicy::default(), now), expected);
        }
    }
}
