//! The conditions of a Shoot that is itself a seed: its own, and after them those of its Seed.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    error::Result,
    resources::{
        Kind, Parsed, View, full,
        gardener::{
            Seed, Shoot,
            conditions::{BACKUP_BUCKETS_READY, GARDENLET_READY},
        },
    },
    rules::care::names::CONDITIONS,
};

/// A condition that is copied as it is, with whatever status, times and fields it has.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Verbatim {
    #[serde(default)]
    r#type: String,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithConditions {
    status: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Conditions {
    conditions: Vec<Verbatim>,
}

/// Whether a Shoot that is no seed has conditions to lose. Any but a Shoot's own count as those of a former Seed.
pub fn has_leftovers(shoot: &Shoot) -> bool {
    shoot.status.conditions.iter().any(|it| !is_own(shoot, it.r#type.into()))
}

/// The merge patch for the Shoot's status, unless its conditions are right. `seed` is the Seed that runs on it.
pub fn status_patch(shoot: &Parsed<Shoot>, seed: Option<&Parsed<Seed>>) -> Result<Option<Value>> {
    let current = conditions_of(&Shoot::KIND, &shoot.json)?;
    let mut wanted = current.clone();
    wanted.retain(|condition| is_own(&shoot.typed, &condition.r#type));
    let copies = seed.map(|seed| conditions_of(&Seed::KIND, &seed.json)).transpose()?;
    for copy in copies.unwrap_or_default() {
        match wanted.iter_mut().find(|condition| condition.r#type == copy.r#type) {
            Some(condition) => *condition = copy,
            None => wanted.push(copy),
        }
    }
    // The order means nothing, and a gardenlet's own writes change it.
    let is_right = wanted.len() == current.len() && wanted.iter().all(|condition| current.contains(condition));
    Ok((!is_right).then(|| json!({"status": {"conditions": (!wanted.is_empty()).then_some(wanted)}})))
}

/// A self-hosted Shoot has a gardenlet and backups of its own, and so two more conditions.
fn is_own(shoot: &Shoot, r#type: &str) -> bool {
    CONDITIONS.contains(&r#type)
        || (shoot.is_self_hosted() && [GARDENLET_READY, BACKUP_BUCKETS_READY].contains(&r#type))
}

fn conditions_of(kind: &Kind, object: &Value) -> Result<Vec<Verbatim>> {
    Ok(full::read::<WithConditions>(kind, object)?.status.conditions)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with<K: View>(conditions: &[&Value]) -> Parsed<K> {
        Parsed::decode(json!({"status": {"conditions": conditions}})).unwrap()
    }

    #[test]
    fn a_shoot_keeps_its_own_conditions_and_has_no_others_but_its_seeds() {
        let own = &json!({"type": "APIServerAvailable", "status": "True", "future": 1});
        let old = &json!({"type": "GardenletReady", "status": "True"});
        let new = &json!({"type": "GardenletReady", "status": "Future", "future": 2});
        let gone = &json!({"type": "BackupBucketsReady", "status": "False"});
        let patch = |shoot: &[&Value], seed: Option<&[&Value]>| {
            let patch = status_patch(&with(shoot), seed.map(with).as_ref()).unwrap();
            patch.map(|mut patch| patch["status"]["conditions"].take())
        };
        assert_eq!(patch(&[gone, old, own], Some(&[new])), Some(json!([own, new])));
        assert_eq!(patch(&[new, own], Some(&[new])), None);
        assert_eq!(patch(&[own, old], None), Some(json!([own])));
        assert_eq!(patch(&[], None), None);
        assert_eq!([own, old].map(|it| has_leftovers(&with(&[it]).typed)), [false, true]);
    }

    #[test]
    fn a_self_hosted_shoot_keeps_what_its_gardenlet_reports_and_nothing_of_a_former_seed() {
        let own = json!({"type": "GardenletReady", "status": "True"});
        let shoot = json!({
            "spec": {"provider": {"workers": [{"controlPlane": {}}]}},
            "status": {"conditions": [own, {"type": "SeedSystemComponentsHealthy", "status": "Unknown"}]},
        });
        let shoot = Parsed::decode(shoot).unwrap();
        assert!(has_leftovers(&shoot.typed));
        assert_eq!(status_patch(&shoot, None).unwrap(), Some(json!({"status": {"conditions": [own]}})));
    }
}
