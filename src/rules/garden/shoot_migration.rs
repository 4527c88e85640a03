//! Whether the gardenlet may begin to move a Shoot, which it learns from the constraint `ReadyForMigration`.

use crate::{
    resources::gardener::{
        OperationType, Seed, Shoot,
        conditions::{
            GARDENLET_READY, READY_FOR_MIGRATION, SYSTEM_COMPONENTS_HEALTHY, ShootConditionType, Status, is_true,
        },
    },
    rules::conditions::Finding,
};

/// Gardener's reasons for the constraint.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
enum Reason {
    #[strum(serialize = "DestinationSeedReady")]
    Ready,
    #[strum(serialize = "DestinationSeedUnready")]
    Unready,
    #[strum(serialize = "DestinationSeedInDeletion")]
    InDeletion,
}

/// What is to be done with a Shoot's constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Nothing, for this reason.
    Leave(&'static str),
    /// It is to say what [`judge`] finds.
    Judge,
    Remove,
}

/// The status of the Shoot's constraint, if it has one.
pub fn constraint(shoot: &Shoot) -> Option<Status> {
    let found = shoot.status.constraints.iter().find(|it| it.r#type == ShootConditionType::ReadyForMigration);
    found.map(|constraint| constraint.status)
}

/// Says whether the constraint is to be written, removed or left.
pub fn step(shoot: &Shoot) -> Step {
    let is_permitted = constraint(shoot) == Some(Status::True);
    if !shoot.is_leaving_its_seed() {
        if constraint(shoot).is_some() { Step::Remove } else { Step::Leave("the Shoot is not to move") }
    } else if shoot.status.gardener.is_espalier() {
        Step::Leave("controller shoot judges the move of a Shoot that it runs")
    } else if shoot.seed_names().count() < 2 || (is_permitted && shoot.is_unfinished(OperationType::Migrate)) {
        // The gardenlet asks before each attempt, so a withdrawn permission would leave the control plane half stopped.
        Step::Leave("the move is under way")
    } else {
        Step::Judge
    }
}

/// Whether the Seed `to`, which the Shoot's spec names, can take it over from the Seed `from`.
pub fn judge(shoot: &Shoot, from: Option<&Seed>, to: Option<&Seed>) -> Finding {
    let (status, reason, words) = if to.is_some_and(|to| to.metadata.is_deleting()) {
        (Status::False, Reason::InDeletion, "is being deleted".to_owned())
    } else if let Some(obstacle) = obstacle(from, to) {
        (Status::False, Reason::Unready, obstacle)
    } else {
        (Status::True, Reason::Ready, "is ready for the Shoot".to_owned())
    };
    Finding::new(READY_FOR_MIGRATION, status, reason, format!("Seed {:.100} {words}.", shoot.spec.seed_name))
}

/// What is wrong with the destination, as the rest of a sentence about it.
fn obstacle(from: Option<&Seed>, to: Option<&Seed>) -> Option<String> {
    let Some(to) = to else { return Some("does not exist".into()) };
    let old_version = from.map_or("", |from| &from.status.gardener.version);
    let new_version = &to.status.gardener.version;
    if old_version.is_empty() || new_version.is_empty() {
        return Some("or the Shoot's present Seed reports no version of Gardener".into());
    }
    if old_version != new_version {
        return Some(format!("runs Gardener {new_version:.60}, and the Shoot's present Seed runs {old_version:.60}"));
    }
    if to.status.observed_generation.unwrap_or_default() < to.metadata.generation {
        return Some("has a change that its gardenlet has not taken up yet".into());
    }
    let required = [GARDENLET_READY, SYSTEM_COMPONENTS_HEALTHY];
    let unmet = required.into_iter().find(|r#type| !is_true(&to.status.conditions, r#type))?;
    Some(format!("does not report its condition {unmet} as True"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::{gardener::Agent, json::merged},
        testing::view,
    };

    #[test]
    fn the_constraint_is_judged_before_a_gardenlets_move_and_removed_after_it() {
        let under_way = Step::Leave("the move is under way");
        for (current, operation, constraint, agent, expected) in [
            ("b", "Reconcile", None, "v1", Step::Leave("the Shoot is not to move")),
            ("", "Create", None, "v1", Step::Leave("the Shoot is not to move")),
            ("a", "Reconcile", None, "v1", Step::Judge),
            ("a", "Reconcile", Some("True"), "v1", Step::Judge),
            ("a", "Migrate", None, "v1", Step::Judge),
            ("a", "Migrate", Some("True"), "v1", under_way),
            ("", "Migrate", Some("True"), "v1", under_way),
            ("b", "Restore", Some("True"), "v1", Step::Remove),
            ("b", "Reconcile", Some("False"), Agent::ESPALIER, Step::Remove),
            (
                "a",
                "Reconcile",
                Some("False"),
                Agent::ESPALIER,
                Step::Leave("controller shoot judges the move of a Shoot that it runs"),
            ),
        ] {
            let constraints = Vec::from_iter(constraint.map(|it| json!({"type": READY_FOR_MIGRATION, "status": it})));
            let shoot = view(json!({"spec": {"seedName": "b"}, "status": {
                "seedName": current, "lastOperation": {"type": operation, "state": "Processing"},
                "constraints": constraints, "gardener": {"version": agent},
            }}));
            assert_eq!(step(&shoot), expected, "{current} {operation} {constraint:?} {agent}");
        }
    }

    #[test]
    fn each_flaw_of_the_destination_holds_the_move_up() {
        let conditions = |statuses: [&str; 2]| {
            let types = [GARDENLET_READY, SYSTEM_COMPONENTS_HEALTHY];
            let conditions = [0, 1].map(|it| json!({"type": types[it], "status": statuses[it]}));
            json!({"status": {"conditions": conditions}})
        };
        let good =
            json!({"metadata": {"generation": 1}, "status": {"observedGeneration": 1, "gardener": {"version": "v1"}}});
        let good = merged(good, &conditions(["True", "True"]));
        let from: Seed = view(good.clone());
        for (patch, status, words) in [
            (json!({}), Status::True, "is ready"),
            (json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}), Status::False, "being deleted"),
            (json!({"metadata": {"generation": 2}}), Status::False, "not taken up"),
            (json!({"status": {"gardener": null}}), Status::False, "no version"),
            (json!({"status": {"gardener": {"version": "v2"}}}), Status::False, "runs Gardener v2"),
            (json!({"status": {"conditions": null}}), Status::False, GARDENLET_READY),
            (conditions(["True", "Progressing"]), Status::False, SYSTEM_COMPONENTS_HEALTHY),
        ] {
            let finding = judge(&Shoot::default(), Some(&from), Some(&view(merged(good.clone(), &patch))));
            assert!(finding.status == status && finding.message.contains(words), "{finding:?}");
        }
        assert_eq!(judge(&Shoot::default(), Some(&from), None).status, Status::False);
        assert_eq!(judge(&Shoot::default(), None, Some(&from)).status, Status::False);
    }
}
