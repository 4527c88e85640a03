//! Which cluster is in which wave.

use super::order::Order;
use crate::resources::rollout::{Turn, TurnState};

/// Gives each cluster that has not been tried its wave, from `current` on.
///
/// This is repeated at every step, so that the next cluster takes the place of one that is skipped, or has slept
/// through its soak. Otherwise such a canary would let a whole wave go first.
pub fn assign(turns: &mut [Turn], order: &Order, current: usize) {
    let can_another_be_tried = turns.iter().any(|turn| is_open(turn) && !turn.hibernated);
    let fills_a_place = |turn: &&Turn| !(is_open(turn) || (turn.hibernated && can_another_be_tried));
    let mut wave = current;
    let mut taken = turns.iter().filter(|turn| turn.wave == current).filter(fills_a_place).count();
    for turn in turns.iter_mut().filter(|turn| is_open(turn)) {
        if taken >= order.size_of(wave) {
            wave += 1;
            taken = 0;
        }
        turn.wave = wave;
        taken += 1;
    }
}

/// Like [`assign`], but first sends each cluster of the current wave that is now hibernated to the end of the line.
pub fn assign_awake_first(turns: &mut [Turn], order: &Order, current: usize, is_asleep: &dyn Fn(&Turn) -> bool) {
    let has_fallen_asleep = |turn: &Turn| is_open(turn) && turn.wave == current && !turn.hibernated && is_asleep(turn);
    assign(turns, order, current);
    while let Some(place) = turns.iter().position(has_fallen_asleep) {
        let last = turns.iter().rposition(is_open).unwrap_or(place);
        if let Some(line) = turns.get_mut(place..=last) {
            line.iter_mut().take(1).for_each(|sleeper| sleeper.hibernated = true);
            line.rotate_left(1);
        }
        assign(turns, order, current);
    }
}

/// Whether the turn can still be put into any wave.
fn is_open(turn: &Turn) -> bool {
    turn.state == TurnState::Waiting && turn.retries.is_none()
}

/// The number of the last wave.
pub fn count(turns: &[Turn]) -> usize {
    turns.iter().map(|turn| turn.wave).max().unwrap_or_default()
}
