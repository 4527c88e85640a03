//! When a ShootState is kept from deletion: while a move makes it the only copy of the Shoot's keys and machines.

use crate::resources::gardener::{OperationType, Shoot, ShootState};

/// The finalizer that keeps it.
pub const FINALIZER: &str = "core.gardener.cloud/shootstate";

/// What is to be done with the finalizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Add,
    Remove,
}

/// What the ShootState needs, if anything. `shoot` is the Shoot of the same name.
pub fn step(state: &ShootState, shoot: Option<&Shoot>) -> Option<Step> {
    let is_held = state.metadata.has_finalizer(FINALIZER);
    let is_deleting = state.metadata.is_deleting();
    // With the finalizer, the ShootState of a deleted Shoot would stay for good, and its namespace with it.
    let release_if_deleted = (is_held && is_deleting).then_some(Step::Remove);
    let Some(shoot) = shoot else { return release_if_deleted };
    let hold = (!is_held && !is_deleting).then_some(Step::Add);
    match shoot.operation_type()? {
        OperationType::Migrate => hold,
        OperationType::Restore if shoot.is_unfinished(OperationType::Restore) => hold,
        OperationType::Restore | OperationType::Reconcile => is_held.then_some(Step::Remove),
        OperationType::Delete => release_if_deleted,
        OperationType::Create | OperationType::Unknown => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn a_state_is_held_from_the_start_of_a_move_until_nothing_will_read_it() {
        let time = "2026-01-01T00:00:00Z";
        let states = [
            json!({}),
            json!({"finalizers": [FINALIZER]}),
            json!({"finalizers": [FINALIZER], "deletionTimestamp": time}),
            json!({"finalizers": ["other"], "deletionTimestamp": time}),
        ]
        .map(|metadata| view::<ShootState>(json!({"metadata": metadata})));
        let (add, remove) = (Some(Step::Add), Some(Step::Remove));
        for (r#type, state, expected) in [
            ("Migrate", "Processing", [add, None, None, None]),
            ("Migrate", "Succeeded", [add, None, None, None]),
            ("Restore", "Failed", [add, None, None, None]),
            ("Restore", "Succeeded", [None, remove, remove, None]),
            ("Reconcile", "Error", [None, remove, remove, None]),
            ("Delete", "Processing", [None, None, remove, None]),
            ("Future", "Processing", [None; 4]),
        ] {
            let shoot = view(json!({"status": {"lastOperation": {"type": r#type, "state": state}}}));
            assert_eq!(states.each_ref().map(|it| step(it, Some(&shoot))), expected, "{type} {state}");
        }
        assert_eq!(states.each_ref().map(|it| step(it, None)), [None, None, remove, None]);
        assert_eq!(states.each_ref().map(|it| step(it, Some(&Shoot::default()))), [None; 4]);
    }
}
