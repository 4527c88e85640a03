//! Which Seeds Espalier serves, what it tells the garden about them, and when a Shoot can move between two.

use jiff::Timestamp;

use super::fault::Fault;
use crate::{
    error::{Refusal, Result},
    resources::{
        full::{self, Typed, status::Agent},
        gardener::{
            Seed, Shoot,
            conditions::{GARDENLET_READY, Status, is_true},
        },
    },
    rules::{
        admission::moves::obstacles_to_move,
        conditions::{self, Finding},
        seed::preparation,
    },
};

/// Refuses a Seed to which Gardener's scheduler would send Shoots, whose users expect all that a gardenlet builds.
pub fn check_hidden(seed: &full::gardener::Seed) -> Result<()> {
    if !seed.is_visible() {
        return Ok(());
    }
    Err(Refusal::SeedNotHidden.because(format!(
        "Espalier builds only part of a Shoot, so it serves Seed {} only while the scheduler does not; set its \
         spec.settings.scheduling.visible to false",
        seed.name()
    )))
}

/// Makes a Seed's status say that Espalier serves it.
pub fn mark_ready(seed: &mut full::gardener::Seed, kubernetes_version: &str, now: Timestamp) {
    seed.status.gardener = Some(Agent::espalier());
    seed.status.observed_generation = seed.metadata.generation;
    seed.status.kubernetes_version = Some(kubernetes_version.to_owned());
    let finding = Finding::new(GARDENLET_READY, Status::True, GARDENLET_READY, "Espalier serves this seed.");
    conditions::record(&mut seed.status.conditions, &[finding], now);
}

/// Fails unless the Shoot can move to the seed that its spec names. `to` is that Seed.
pub fn check_move(shoot: &Shoot, from: &Seed, to: Option<&Seed>) -> Result<(), Fault> {
    let obstacles = obstacles_to_move(shoot, from, &shoot.spec.seed_name, to);
    if obstacles.is_empty() { Ok(()) } else { Err(Fault::new(obstacles.join("; "))) }
}

/// Fails unless the seed to which a Shoot moves can run its resource manager, whose webhooks move along in etcd.
pub fn check_prepared(name: &str, to: Option<&Seed>) -> Result<(), Fault> {
    if to.is_some_and(|seed| is_true(&seed.status.conditions, preparation::CONDITION)) {
        return Ok(());
    }
    Err(Fault::new(format!(
        "it needs a gardener-resource-manager, and Seed {name} does not report {}; run controller seed for it",
        preparation::CONDITION
    )))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{resources::json, testing::view};

    #[test]
    fn a_move_needs_backups_on_both_sides_and_a_seed_that_can_restore() {
        let ready = json!([{"type": GARDENLET_READY, "status": "True"}]);
        let good = json!({"spec": {"backup": {}}, "status": {"gardener": Agent::espalier(), "conditions": ready}});
        let seed = |patch: Value| view::<Seed>(json::merged(good.clone(), &patch));
        let (shoot, same) = (Shoot::default(), seed(json!({})));
        assert_eq!(check_move(&shoot, &same, Some(&same)), Ok(()));
        for (patch, cause) in [
            (json!({"spec": {"backup": null}}), "spec.backup"),
            (json!({"status": {"gardener": {"version": "v1.149.3"}}}), "not served"),
            (json!({"status": {"conditions": null}}), "not ready"),
            (json!({"spec": {"dns": {"internal": {"domain": "other"}}}}), "internal domain"),
        ] {
            let obstacles = obstacles_to_move(&shoot, &same, "b", Some(&seed(patch)));
            assert!(matches!(&obstacles[..], [only] if only.contains(cause)), "{obstacles:?}");
        }
        assert!(check_move(&shoot, &same, None).is_err());
        let prepared = seed(json!({"status": {"conditions": [{"type": preparation::CONDITION, "status": "True"}]}}));
        assert_eq!([&same, &prepared].map(|to| check_prepared("b", Some(to)).is_ok()), [false, true]);
        let [older, newer] = ["v1.148.0", "v1.149.3"].map(|it| seed(json!({"status": {"gardener": {"version": it}}})));
        assert_eq!(
            [&older, &newer, &same].map(|to| check_move(&shoot, &older, Some(to)).is_ok()),
            [true, false, false]
        );
    }
}
