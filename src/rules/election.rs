//! What a replica does with each Lease that it stands for.
//!
//! No clock is compared with another's: a Lease has lapsed once this replica has seen it unchanged
//! for its whole duration.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};

use crate::resources::full::Typed;

/// On a Lease, it names the replica that has asked the holder to hand it over.
pub const SUCCESSOR_ANNOTATION: &str = "espalier.dev/successor";
const LEASE_SECONDS: u16 = 15;
const LEASE_DURATION: Duration = Duration::from_secs(LEASE_SECONDS as u64);
/// How long a leader acts from the start of its last renewal. The rest of the duration is for writes under way.
pub const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_AFTER: Duration = Duration::from_secs(3);

/// One Lease, as a replica sees it.
#[derive(Clone, Debug, Default)]
pub struct ObservedLease {
    pub exists: bool,
    /// Empty if it was released. Of a Lease that was deleted, the last one seen.
    pub holder: String,
    /// A replica that has asked for it.
    pub successor: String,
    pub unchanged_for: Duration,
    pub is_candidate: bool,
    /// Whether this replica acts on it.
    pub is_leading: bool,
}

/// What a replica does with one Lease in one round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Wait,
    /// Acquires the Lease, or renews it.
    Take,
    /// The release follows a round later, when the last writes have landed.
    StopActing,
    /// Gives the Lease to this successor, or to nobody.
    Release(String),
    /// Asks the holder to hand the Lease over, so that the replicas share the work evenly.
    AskFor,
    /// Takes that request back.
    Withdraw,
}

/// The step that the replica `me` takes for each of `leases`.
pub fn steps(me: &str, leases: &[ObservedLease]) -> Vec<Step> {
    let mut steps: Vec<Step> = leases.iter().map(|lease| step(me, lease)).collect();
    let asked = to_ask_for(me, leases)
        .filter(|_| !steps.iter().zip(leases).any(|(step, lease)| *step == Step::Take && lease.holder != me));
    if let Some(step) = asked.and_then(|index| steps.get_mut(index)) {
        *step = Step::AskFor;
    }
    steps
}

/// The Lease as `step` leaves it, or `None` if the step writes nothing.
pub fn lease_after(mut lease: Lease, observed: &ObservedLease, step: &Step, me: &str, now: Timestamp) -> Option<Lease> {
    let mut give_to = |holder: &str| {
        let spec = lease.spec.get_or_insert_default();
        spec.holder_identity = Some(holder.to_owned());
        spec.renew_time = Some(MicroTime(now));
        spec.lease_duration_seconds = Some(LEASE_SECONDS.into());
        if holder != observed.holder {
            spec.acquire_time = Some(MicroTime(now));
            lease.remove_annotation(SUCCESSOR_ANNOTATION);
        }
    };
    match step {
        Step::Wait | Step::StopActing => return None,
        Step::Take => give_to(me),
        Step::Release(successor) => give_to(successor),
        Step::AskFor => lease.set_annotation(SUCCESSOR_ANNOTATION, me),
        Step::Withdraw => lease.remove_annotation(SUCCESSOR_ANNOTATION),
    }
    Some(lease)
}

fn step(me: &str, lease: &ObservedLease) -> Step {
    let must_leave = !lease.is_candidate || !["", me].contains(&lease.successor.as_str());
    match (lease.holder == me, lease.is_leading) {
        (false, true) => Step::StopActing,
        (true, true) if must_leave => Step::StopActing,
        (true, false) if must_leave && lease.exists => Step::Release(lease.successor.clone()),
        (false, false) if !lease.is_candidate && lease.successor == me => Step::Withdraw,
        _ if !lease.is_candidate => Step::Wait,
        (true, true) if lease.exists && lease.unchanged_for < RENEW_AFTER => Step::Wait,
        (true, _) => Step::Take,
        (false, false) if lease.holder.is_empty() || lease.unchanged_for >= LEASE_DURATION => Step::Take,
        (false, false) => Step::Wait,
    }
}

/// The Lease to ask for: one at a time, from a replica that has at least two more than this one.
fn to_ask_for(me: &str, leases: &[ObservedLease]) -> Option<usize> {
    let mut loads: BTreeMap<&str, usize> = BTreeMap::new();
    for lease in leases.iter().filter(|lease| lease.is_candidate && lease.exists) {
        *loads.entry(if lease.successor.is_empty() { &lease.holder } else { &lease.successor }).or_default() += 1;
    }
    let own = loads.get(me).copied().unwrap_or_default();
    let (busiest, _) =
        loads.into_iter().filter(|(holder, load)| !holder.is_empty() && *load >= own + 2).max_by_key(|it| it.1)?;
    let is_waiting = leases.iter().any(|lease| lease.successor == me && lease.holder != me);
    let is_spare = |lease: &ObservedLease| {
        lease.is_candidate && lease.exists && lease.holder == busiest && lease.successor.is_empty()
    };
    leases.iter().rposition(is_spare).filter(|_| !is_waiting)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_replica_that_leaves_is_named_nowhere() {
        let lease = |holder: &str, successor: &str| ObservedLease {
            exists: true,
            holder: holder.into(),
            successor: successor.into(),
            ..ObservedLease::default()
        };
        assert_eq!(
            steps("me", &[lease("me", ""), lease("me", "other"), lease("other", "me"), lease("other", "")]),
            [Step::Release(String::new()), Step::Release("other".into()), Step::Withdraw, Step::Wait]
        );
    }

    #[test]
    fn a_request_for_a_lease_outlasts_renewals_and_ends_with_the_hand_over() {
        let observed = ObservedLease { holder: "one".into(), ..ObservedLease::default() };
        let after = |lease, step, me| lease_after(lease, &observed, &step, me, Timestamp::UNIX_EPOCH).unwrap();
        let renewed = after(after(Lease::default(), Step::AskFor, "two"), Step::Take, "one");
        assert_eq!(renewed.annotation(SUCCESSOR_ANNOTATION), Some("two"));
        let released = after(renewed, Step::Release("two".into()), "one");
        assert_eq!(released.annotation(SUCCESSOR_ANNOTATION), None);
        assert_eq!(released.spec.unwrap().holder_identity.unwrap(), "two");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn replicas_even_out_and_never_act_together(
            count in 1..10_usize,
            replicas in 1..5_usize,
            turns in prop::collection::vec(0..4_usize, 0..60),
        ) {
            let mut leases = vec![ObservedLease { is_candidate: true, ..ObservedLease::default() }; count];
            let mut leading = vec![vec![false; count]; replicas];
            for replica in turns.into_iter().chain(0..200).map(|turn| turn % replicas) {
                let me = replica.to_string();
                let observe = |(lease, is): (&ObservedLease, &bool)| ObservedLease { is_leading: *is, ..lease.clone() };
                let seen: Vec<ObservedLease> = leases.iter().zip(&leading[replica]).map(observe).collect();
                for (index, step) in steps(&me, &seen).into_iter().enumerate() {
                    let lease = &mut leases[index];
                    match step {
                        Step::Wait => {}
                        Step::Take => {
                            lease.exists = true;
                            lease.holder.clone_from(&me);
                            leading[replica][index] = true;
                        }
                        Step::StopActing => leading[replica][index] = false,
                        Step::Release(successor) => (lease.holder, lease.successor) = (successor, String::new()),
                        Step::AskFor => lease.successor.clone_from(&me),
                        Step::Withdraw => lease.successor.clear(),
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
