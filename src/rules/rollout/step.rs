//! One step of a planned rollout.

use jiff::Timestamp;

use super::{
    order::Order,
    progress::{Sighting, enter, is_asleep, observe},
    state::{has_changed_any, must_halt, state},
    waves,
};
use crate::resources::rollout::{Rollout, RolloutState, RolloutStatus, Turn, TurnState};

/// The status after a step, without its message.
#[derive(Debug)]
pub struct Step {
    pub status: RolloutStatus,
    /// The places in `status.clusters` of those whose turn has come.
    pub due: Vec<usize>,
}

/// Takes up the edits of the spec, judges the clusters that were changed, and moves to the next wave if that is due.
pub fn step(rollout: &Rollout, order: &Order, look_at: &dyn Fn(&Turn) -> Sighting, now: Timestamp) -> Step {
    let mut status = RolloutStatus { state: state(rollout), ..rollout.status.clone() };
    if status.state.is_final() {
        return Step { status, due: Vec::new() };
    }
    let is_resumed = rollout.status.state == RolloutState::Halted && status.state != RolloutState::Halted;
    status.observed_resume_count = rollout.spec.resume_count;
    for turn in &mut status.clusters {
        let is_open = !matches!(turn.state, TurnState::Succeeded | TurnState::Skipped);
        if is_open && !rollout.spec.skip.is_empty() && rollout.spec.skip.contains(&turn.key().to_string()) {
            enter(turn, TurnState::Skipped, "It was left out on request", None);
        } else if is_resumed && turn.state == TurnState::Failed {
            turn.retries = Some(turn.retries.unwrap_or_default().saturating_add(1));
            enter(turn, TurnState::Waiting, &format!("Another try after: {}", turn.message), None);
        } else if is_watched(turn, status.wave) {
            observe(turn, &look_at(turn), order, now);
        } else if status.state != RolloutState::Running {
            // No turn is due, so none is delayed.
            turn.trouble_since = None;
        }
    }
    if must_halt(&status.clusters, order) {
        status.state = RolloutState::Halted;
    }
    let sleeps = |turn: &Turn| matches!(look_at(turn), Sighting::Seen { member, .. } if is_asleep(&member));
    waves::assign_awake_first(&mut status.clusters, order, status.wave, &sleeps);
    if status.state != RolloutState::Running {
        return Step { status, due: Vec::new() };
    }

    // Trouble that is still within `failAfter` may yet halt it.
    let is_in_doubt = status.clusters.iter().any(|turn| {
        turn.state == TurnState::Succeeded && turn.trouble_since.is_some() && is_watched(turn, status.wave)
    });
    let is_unfinished = |turn: &Turn| turn.state <= TurnState::Soaking;
    match status.clusters.iter().filter(|turn| is_unfinished(turn)).map(|turn| turn.wave).min() {
        _ if is_in_doubt => {}
        Some(first_open) if first_open > status.wave => {
            status.wave = first_open;
            waves::assign_awake_first(&mut status.clusters, order, status.wave, &sleeps);
        }
        Some(_) => {}
        None if has_changed_any(&status.clusters) => status.state = RolloutState::Succeeded,
        None => status.state = RolloutState::Halted,
    }
    // What has halted the rollout must be well again before any other cluster is touched.
    let is_retrying = status.clusters.iter().any(|turn| turn.retries.is_some() && is_unfinished(turn));
    let is_due = |turn: &Turn| {
        turn.state == TurnState::Waiting
            && turn.wave <= status.wave
            && (turn.retries.is_some() || !(is_retrying || is_in_doubt))
    };
    let due = status.clusters.iter().enumerate().filter(|(_, turn)| is_due(turn)).map(|(place, _)| place).collect();
    Step { status, due }
}

/// A fault can show after the soak, so a cluster is watched until the wave after its own has ended.
fn is_watched(turn: &Turn, wave: usize) -> bool {
    match turn.state {
        TurnState::Updating | TurnState::Soaking => true,
        TurnState::Succeeded => turn.wave.saturating_add(1) >= wave,
        TurnState::Waiting | TurnState::Failed | TurnState::Skipped => false,
    }
}
