//! Which Seeds Espalier serves, what it tells the garden about them, and when a Shoot can move between two.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Halt, Stepped, status};
use crate::{
    error::{Refusal, Result},
    resources::{
        Whole,
        gardener::{
            OperationType, Seed, Shoot,
            conditions::{Status, find},
        },
        json,
    },
    rules::conditions::{self, Finding},
};

pub const GARDENLET_READY: &str = "GardenletReady";
pub const READY_FOR_MIGRATION: &str = "ReadyForMigration";

/// Gardener's scheduler would send Shoots here whose users expect all that a gardenlet builds.
pub fn check_hidden(seed: &Whole<Seed>) -> Result<()> {
    if seed.json.pointer("/spec/settings/scheduling/visible") == Some(&Value::Bool(false)) {
        return Ok(());
    }
    Err(Refusal::SeedNotHidden.because(format!(
        "Espalier builds only part of a Shoot, so it serves Seed {} only while the scheduler does not; set its \
         spec.settings.scheduling.visible to false",
        seed.view.metadata.name
    )))
}

pub fn ready(seed: &Whole<Seed>, kubernetes_version: &str, now: Timestamp) -> Value {
    let finding = Finding::new(GARDENLET_READY, Status::True, GARDENLET_READY, "Espalier serves this seed.");
    json!({"status": {
        "gardener": status::agent(),
        "observedGeneration": seed.view.metadata.generation,
        "kubernetesVersion": kubernetes_version,
        "conditions": conditions::apply(json::items(&seed.json, "/status/conditions"), &[finding], now),
    }})
}

pub fn check_move(shoot: &Shoot, from: &Seed, to: Option<&Seed>) -> Stepped {
    obstacle_to_move(shoot, from, to).map_or(Ok(()), |obstacle| Err(Halt::fault(obstacle)))
}

fn obstacle_to_move(shoot: &Shoot, from: &Seed, to: Option<&Seed>) -> Option<String> {
    let name = &shoot.spec.seed_name;
    let Some(to) = to else { return Some(format!("Seed {name:.100} does not exist")) };
    let domain = |seed: &Seed| seed.spec.dns.internal.as_ref().map(|internal| internal.domain.clone());
    let is_ready = find(&to.status.conditions, GARDENLET_READY).is_some_and(|ready| ready.status == Status::True);
    if let Some(seed) = [from, to].into_iter().find(|seed| seed.spec.backup.is_none()) {
        Some(format!("Seed {} has no spec.backup, so etcd's data could not be moved", seed.metadata.name))
    } else if shoot.is_unfinished(OperationType::Create) {
        Some("its creation has not succeeded".into())
    } else if !to.status.gardener.is_espalier() || !is_ready || to.metadata.is_deleting() {
        Some(format!("Seed {name} is not ready, or is not served by Espalier's controller shoot"))
    } else if domain(from) != domain(to) {
        Some(format!("Seed {name} has another internal domain, which the cluster's tokens and nodes would not follow"))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::view;

    #[test]
    fn a_move_needs_backups_on_both_sides_and_a_seed_that_can_restore() {
        let ready = json!([{"type": GARDENLET_READY, "status": "True"}]);
        let good = json!({"spec": {"backup": {}}, "status": {"gardener": status::agent(), "conditions": ready}});
        let seed = |patch: Value| view::<Seed>(json::merged(good.clone(), &patch));
        let (shoot, same) = (Shoot::default(), seed(json!({})));
        assert_eq!(obstacle_to_move(&shoot, &same, Some(&same)), None);
        for (patch, cause) in [
            (json!({"spec": {"backup": null}}), "spec.backup"),
            (json!({"status": {"gardener": {"version": "v1.149.3"}}}), "not served"),
            (json!({"status": {"conditions": null}}), "not ready"),
            (json!({"spec": {"dns": {"internal": {"domain": "other"}}}}), "internal domain"),
        ] {
            assert!(obstacle_to_move(&shoot, &same, Some(&seed(patch))).unwrap().contains(cause));
        }
        assert!(obstacle_to_move(&shoot, &same, None).is_some());
    }
}
