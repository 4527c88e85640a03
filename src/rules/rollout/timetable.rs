//! When each wave has begun or is expected to.

use std::time::Duration;

use jiff::Timestamp;

use super::{order::Order, waves, window::Opening};
use crate::{
    resources::rollout::{Turn, TurnState},
    rules::policy::end_of,
};

/// How long a cluster takes depends on its nodes and its workloads, which are not known here.
const ASSUMED_DURATION: Duration = Duration::from_mins(15);

/// The times of a rollout.
#[derive(Debug, Default)]
pub struct Timetable {
    pub waves: Vec<WaveTimes>,
    /// When each cluster was changed or is expected to be, in the order of the turns.
    pub starts: Vec<Option<Timestamp>>,
}

/// The times of one wave.
#[derive(Clone, Copy, Debug, Default)]
pub struct WaveTimes {
    pub size: usize,
    pub start: Option<Timestamp>,
    /// `None` once it has ended.
    pub end: Option<Timestamp>,
}

/// Works out the times. Those that lie ahead are given only for a rollout that is running from `now` on.
pub fn timetable(
    turns: &[Turn],
    order: &Order,
    opening: &dyn Fn(&Turn) -> Opening,
    now: Option<Timestamp>,
) -> Timetable {
    let mut starts: Vec<_> = turns.iter().map(|turn| turn.claim.as_ref().and_then(|claim| claim.time)).collect();
    let mut waves = Vec::new();
    let mut earliest = now;
    for number in 1..=waves::count(turns).min(turns.len()) {
        let mut wave = WaveTimes::default();
        for (turn, start) in turns.iter().zip(&mut starts).filter(|(turn, _)| turn.wave == number) {
            if turn.state == TurnState::Waiting {
                let opening = if order.ignores_windows { Opening::Always } else { opening(turn) };
                *start = earliest.map(|time| opening.first_from(time));
            }
            let end = match turn.state {
                TurnState::Waiting | TurnState::Updating => {
                    start.map(|start| end_of(start, ASSUMED_DURATION + order.soak))
                }
                TurnState::Soaking => turn.since.map(|since| end_of(since, order.soak)),
                TurnState::Succeeded | TurnState::Failed | TurnState::Skipped => None,
            };
            wave.size += 1;
            wave.start = wave.start.into_iter().chain(*start).min();
            wave.end = wave.end.max(end.zip(now).map(|(end, now)| end.max(now)));
        }
        earliest = earliest.max(wave.end);
        waves.push(wave);
    }
    Timetable { waves, starts }
}
