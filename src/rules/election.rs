//! What a replica does with each Lease that it stands for.
//!
//! No clock is compared with another's: a Lease has lapsed once this replica has seen it unchanged
//! for its whole duration.

use std::{collections::BTreeMap, time::Duration};

pub const LEASE_DURATION: Duration = Duration::from_secs(15);
/// From the start of the last renewal that succeeded. The rest of the duration is for writes under way.
pub const TERM: Duration = Duration::from_secs(10);
const RENEW_AFTER: Duration = Duration::from_secs(3);

/// One Lease, as a replica sees it.
#[derive(Clone, Debug, Default)]
pub struct Seat {
    pub exists: bool,
    /// Empty if it was released. Of a Lease that was deleted, the last one seen.
    pub holder: String,
    /// A replica that has asked for it.
    pub successor: String,
    pub unchanged_for: Duration,
    pub is_wanted: bool,
    /// Whether this replica acts on it.
    pub is_leading: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Wait,
    /// Also renews it.
    Take,
    /// The release follows a round later, when the last writes have landed.
    StopActing,
    /// To this successor, or to nobody.
    Release(String),
    AskFor,
    /// Takes that request back.
    Withdraw,
}

pub fn steps(me: &str, seats: &[Seat]) -> Vec<Step> {
    let mut steps: Vec<Step> = seats.iter().map(|seat| step(me, seat)).collect();
    let asked = to_ask_for(me, seats)
        .filter(|_| !steps.iter().zip(seats).any(|(step, seat)| *step == Step::Take && seat.holder != me));
    if let Some(step) = asked.and_then(|index| steps.get_mut(index)) {
        *step = Step::AskFor;
    }
    steps
}

fn step(me: &str, seat: &Seat) -> Step {
    let must_leave = !seat.is_wanted || !["", me].contains(&seat.successor.as_str());
    match (seat.holder == me, seat.is_leading) {
        (false, true) => Step::StopActing,
        (true, true) if must_leave => Step::StopActing,
        (true, false) if must_leave && seat.exists => Step::Release(seat.successor.clone()),
        (false, false) if !seat.is_wanted && seat.successor == me => Step::Withdraw,
        _ if !seat.is_wanted => Step::Wait,
        (true, true) if seat.exists && seat.unchanged_for < RENEW_AFTER => Step::Wait,
        (true, _) => Step::Take,
        (false, false) if seat.holder.is_empty() || seat.unchanged_for >= LEASE_DURATION => Step::Take,
        (false, false) => Step::Wait,
    }
}

/// One Lease at a time, from a replica that has at least two more than this one.
fn to_ask_for(me: &str, seats: &[Seat]) -> Option<usize> {
    let mut loads: BTreeMap<&str, usize> = BTreeMap::new();
    for seat in seats.iter().filter(|seat| seat.is_wanted && seat.exists) {
        *loads.entry(if seat.successor.is_empty() { &seat.holder } else { &seat.successor }).or_default() += 1;
    }
    let own = loads.get(me).copied().unwrap_or_default();
    let (busiest, _) =
        loads.into_iter().filter(|(holder, load)| !holder.is_empty() && *load >= own + 2).max_by_key(|it| it.1)?;
    let is_waiting = seats.iter().any(|seat| seat.successor == me && seat.holder != me);
    let is_spare = |seat: &Seat| seat.is_wanted && seat.exists && seat.holder == busiest && seat.successor.is_empty();
    seats.iter().rposition(is_spare).filter(|_| !is_waiting)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_replica_that_leaves_is_named_nowhere() {
        let seat = |holder: &str, successor: &str| Seat {
            exists: true,
            holder: holder.into(),
            successor: successor.into(),
            ..Seat::default()
        };
        assert_eq!(
            steps("me", &[seat("me", ""), seat("me", "other"), seat("other", "me"), seat("other", "")]),
            [Step::Release(String::new()), Step::Release("other".into()), Step::Withdraw, Step::Wait]
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn replicas_even_out_and_never_act_together(count in 1..10_usize, replicas in 1..5_usize, turns in prop::collection::vec(0..4_usize, 0..60)) {
            let mut seats = vec![Seat { is_wanted: true, ..Seat::default() }; count];
            let mut leading = vec![vec![false; count]; replicas];
            for replica in turns.into_iter().chain(0..200).map(|turn| turn % replicas) {
                let me = replica.to_string();
                let seen: Vec<Seat> = seats.iter().zip(&leading[replica]).map(|(seat, is)| Seat { is_leading: *is, ..seat.clone() }).collect();
                for (index, step) in steps(&me, &seen).into_iter().enumerate() {
                    let seat = &mut seats[index];
                    match step {
                        Step::Wait => {}
                        Step::Take => (seat.exists, seat.holder, leading[replica][index]) = (true, me.clone(), true),
                        Step::StopActing => leading[replica][index] = false,
                        Step::Release(successor) => (seat.holder, seat.successor) = (successor, String::new()),
                        Step::AskFor => seat.successor.clone_from(&me),
                        Step::Withdraw => seat.successor.clear(),
                    }
                    prop_assert!(leading.iter().filter(|of| of[index]).count() <= 1);
                }
            }
            let loads: Vec<usize> = leading.iter().map(|of| of.iter().filter(|is| **is).count()).collect();
            prop_assert_eq!(loads.iter().sum::<usize>(), count);
            prop_assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= 1, "{loads:?}");
        }
    }
}
