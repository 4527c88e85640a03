//! What a gardenlet's silence means for its Seed and its Shoots. Only the gardenlet takes it back.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    resources::{
        Meta,
        annotations::{EXPIRED_CERTIFICATE_ANNOTATION, OPERATION_ANNOTATION},
        full::status::CommonStatus,
        gardener::{
            Operation, Seed, SeedLease, Shoot,
            conditions::{
                BACKUP_BUCKETS_READY, Condition, GARDENLET_READY, ShootCondition, ShootConditionType, Status, find,
            },
        },
    },
    rules::{
        conditions::{self, Finding},
        garden::seed_extensions::EXTENSIONS_READY,
        metadata::MetaPatch,
        policy::{SeedPolicy, time_left},
    },
};

/// The constraints of a Shoot that its gardenlet keeps current.
const CONSTRAINTS: [ShootConditionType; 2] =
    [ShootConditionType::HibernationPossible, ShootConditionType::MaintenancePreconditionsSatisfied];

/// The reasons of the conditions that are marked, and of the Event about it.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    StatusUnknown,
    GardenletSilent,
}

/// Whether a Seed's gardenlet is alive, and if not, how far the consequences have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    NeverReported,
    /// The Lease is good for this long.
    Alive(Duration),
    /// The Lease has lapsed, and the Seed does not say so yet.
    Silent,
    /// The Seed says so, and the Shoots keep their conditions for this long.
    InGracePeriod(Duration),
    /// The grace period is over.
    Lost,
}

/// Judges a gardenlet by its Lease, and by the conditions that its Seed or self-hosted Shoot has so far.
pub fn judge(conditions: &[Condition], lease: Option<&SeedLease>, policy: &SeedPolicy, now: Timestamp) -> Liveness {
    // These two come from the garden, and are no sign of a gardenlet.
    if conditions.iter().all(|it| [EXTENSIONS_READY, BACKUP_BUCKETS_READY].contains(&it.r#type.as_str())) {
        return Liveness::NeverReported;
    }
    let renewed = lease.and_then(|lease| lease.spec.renew_time);
    if let Some(left) = renewed.and_then(|renewed| time_left(renewed, policy.monitor_period.0, now)) {
        return Liveness::Alive(left);
    }
    let Some(marked) = find(conditions, GARDENLET_READY).filter(|ready| ready.status == Status::Unknown) else {
        return Liveness::Silent;
    };
    let left = marked.last_transition_time.and_then(|since| time_left(since, policy.shoot_grace_period(), now));
    left.map_or(Liveness::Lost, Liveness::InGracePeriod)
}

/// Says on a Seed or a self-hosted Shoot that its gardenlet has fallen silent.
pub fn mark_silent(status: &mut CommonStatus, now: Timestamp) {
    let message = "The gardenlet no longer renews its Lease.";
    let finding = Finding::new(GARDENLET_READY, Status::Unknown, Reason::StatusUnknown, message);
    conditions::record(&mut status.conditions, &[finding], now);
}

/// The merge patch that has a ManagedSeed reconciled, once for each certificate of its gardenlet that has expired.
///
/// Such a gardenlet cannot come back by itself, and the reconcile bootstraps a new certificate.
pub fn managed_seed_patch(seed: &Seed, managed_seed: &Meta, now: Timestamp) -> Option<Value> {
    let expiry = seed.status.client_certificate_expiration_timestamp.filter(|expiry| *expiry < now)?;
    if managed_seed.annotated_time(EXPIRED_CERTIFICATE_ANNOTATION) == Some(expiry) {
        return None;
    }
    MetaPatch::new(managed_seed)
        .annotation(OPERATION_ANNOTATION, Some(Operation::Reconcile.as_str()))
        .annotation(EXPIRED_CERTIFICATE_ANNOTATION, Some(&expiry.to_string()))
        .build()
}

/// Whether the Shoot runs on this seed and still shows something that its gardenlet said.
pub fn needs_marking(shoot: &Shoot, seed: &str) -> bool {
    shoot.status.seed_name == seed && !is_marked(shoot)
}

/// Whether everything is unknown that the gardenlet has reported on the Shoot.
pub fn is_marked(shoot: &Shoot) -> bool {
    let are_unknown = |list: &[ShootCondition], types: &[ShootConditionType]| {
        types.iter().all(|&r#type| list.contains(&ShootCondition { r#type, status: Status::Unknown }))
    };
    are_unknown(&shoot.status.conditions, &condition_types(shoot.is_workerless()))
        && are_unknown(&shoot.status.constraints, &CONSTRAINTS)
}

/// Makes everything unknown that the gardenlet has reported on the Shoot.
pub fn mark_shoot(shoot: &Shoot, status: &mut CommonStatus, now: Timestamp) {
    let message = match shoot.seed_name() {
        Some(_) => "The gardenlet of this Shoot's seed no longer renews its Lease.",
        None => "This Shoot's own gardenlet no longer renews its Lease.",
    };
    let unknown =
        |r#type: ShootConditionType| Finding::new(r#type.to_string(), Status::Unknown, Reason::StatusUnknown, message);
    let findings: Vec<Finding> = condition_types(shoot.is_workerless()).into_iter().map(unknown).collect();
    conditions::record(&mut status.conditions, &findings, now);
    conditions::record(&mut status.constraints, &CONSTRAINTS.map(unknown), now);
}

/// The conditions of a Shoot that its gardenlet keeps current.
fn condition_types(is_workerless: bool) -> Vec<ShootConditionType> {
    use ShootConditionType as Type;
    let mut types = vec![Type::APIServerAvailable, Type::ControlPlaneHealthy, Type::ObservabilityComponentsHealthy];
    if !is_workerless {
        types.push(Type::EveryNodeReady);
    }
    types.push(Type::SystemComponentsHealthy);
    types
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn the_grace_period_starts_when_the_seed_is_marked() {
        let now: Timestamp = "2026-01-01T12:00:00Z".parse().unwrap();
        let ago = |seconds: u64| now - Duration::from_secs(seconds);
        for (r#type, status, since, renewed, expected) in [
            (EXTENSIONS_READY, "True", 9999, None, Liveness::NeverReported),
            (GARDENLET_READY, "Unknown", 9999, Some(30), Liveness::Alive(Duration::from_secs(10))),
            (GARDENLET_READY, "True", 9999, Some(40), Liveness::Silent),
            (GARDENLET_READY, "False", 9999, None, Liveness::Silent),
            (GARDENLET_READY, "Unknown", 150, Some(9999), Liveness::InGracePeriod(Duration::from_secs(50))),
            (GARDENLET_READY, "Unknown", 200, Some(9999), Liveness::Lost),
        ] {
            let condition = json!({"type": r#type, "status": status, "lastTransitionTime": ago(since)});
            let seed: Seed = view(json!({"status": {"conditions": [condition]}}));
            let lease = renewed.map(|seconds| view(json!({"spec": {"renewTime": ago(seconds)}})));
            assert_eq!(judge(&seed.status.conditions, lease.as_ref(), &SeedPolicy::default(), now), expected);
        }
    }
}
