//! The state of a rollout as a whole, and the sentence that explains it.

use super::{order::Order, waves};
use crate::resources::rollout::{Rollout, RolloutState, RolloutStatus, Turn, TurnState};

const UNPLANNED: &str = "It has not been planned yet";

/// The state that the rollout is in, with an edit of its spec that the controller has not yet seen.
pub fn state(Rollout { metadata, spec, status }: &Rollout) -> RolloutState {
    match status.state {
        ended if ended.is_final() => ended,
        _ if spec.cancelled || metadata.is_deleting() => RolloutState::Cancelled,
        RolloutState::Halted if spec.resume_count == status.observed_resume_count => RolloutState::Halted,
        _ if spec.paused || status.wave == 0 => RolloutState::Paused,
        _ => RolloutState::Running,
    }
}

/// The message that goes with [`state`].
pub fn message(rollout: &Rollout) -> &str {
    match state(rollout) {
        _ if rollout.status.message.is_empty() => UNPLANNED,
        shown if shown == rollout.status.state => &rollout.status.message,
        RolloutState::Cancelled => "It was cancelled",
        RolloutState::Paused => "It is paused",
        _ => "It was resumed",
    }
}

/// Whether the failures so far stop the rollout.
pub fn must_halt(turns: &[Turn], order: &Order) -> bool {
    let mut failed = turns.iter().filter(|turn| turn.state == TurnState::Failed);
    failed.clone().count() > order.max_failures || failed.any(|turn| turn.wave == 1)
}

/// A rollout that has changed nothing must not pass for a fleet that is patched.
pub fn has_changed_any(turns: &[Turn]) -> bool {
    turns.iter().any(|turn| turn.state == TurnState::Succeeded)
}

/// Sets the message and the progress. `waiting` says what a cluster whose turn has come waits for.
pub fn explain(status: &mut RolloutStatus, waiting: Option<&str>) {
    let turns = &status.clusters;
    let count = |state| turns.iter().filter(|turn| turn.state == state).count();
    let tally = |states: &[TurnState]| {
        let present = states.iter().filter(|state| count(**state) > 0);
        present
            .map(|state| format!("{} {}", count(*state), state.to_string().to_lowercase()))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let all = tally(&[
        TurnState::Succeeded,
        TurnState::Soaking,
        TurnState::Updating,
        TurnState::Waiting,
        TurnState::Failed,
        TurnState::Skipped,
    ]);
    let place = format!("wave {} of {}", status.wave, waves::count(turns));
    let failed = turns.iter().filter(|turn| turn.state == TurnState::Failed).max_by_key(|turn| turn.since);
    status.message = match (status.state, failed, waiting) {
        _ if turns.is_empty() => "It selects no cluster".into(),
        (RolloutState::Halted, Some(turn), _) => {
            format!("{} {} has failed in wave {}: {}", turn.kind, turn.key(), turn.wave, turn.message)
        }
        (RolloutState::Halted, None, _) if count(TurnState::Skipped) == turns.len() => {
            format!("It has nothing left to do, and no cluster has succeeded: {all}. Cancel it")
        }
        (RolloutState::Halted, None, _) => format!("It has halted in {place}, and can be resumed: {all}"),
        (RolloutState::Running, _, Some(waiting)) => format!("It is in {place}: {all}. {waiting}"),
        (RolloutState::Running, _, None) => format!("It is in {place}: {all}"),
        (RolloutState::Paused, ..) => format!("It is paused in {place}: {all}"),
        (RolloutState::Succeeded, ..) => format!("It has ended: {all}"),
        (RolloutState::Cancelled, ..) => format!("It was cancelled in {place}: {all}"),
    };
    status.progress = format!("{}/{}", count(TurnState::Succeeded), turns.len() - count(TurnState::Skipped));
}
