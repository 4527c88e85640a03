//! How far one attempt has got through its graph. Losing this costs time and nothing else.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;

use super::{
    fault::{Blocker, Fault},
    flows::{GraphNode, Step, When},
    running_steps::RunningStep,
};
use crate::rules::policy::{roughly, time_left};

const QUICKEST_POLL: Duration = Duration::from_millis(200);
const SLOWEST_POLL: Duration = Duration::from_secs(5);
/// Where a watch reports progress, the timer only has to notice that a step's time is up.
const WATCHED_POLL: Duration = Duration::from_secs(15);
/// Far more than a cloud's error needs, and few enough for a status that has one for each step.
const MAX_CAUSE_CHARS: usize = 8000;

/// One walk through a flow's graph, which takes as many passes as its steps need.
#[derive(Debug)]
pub struct Attempt {
    graph: &'static [GraphNode],
    skipped: BTreeSet<Step>,
    done: BTreeSet<Step>,
    waits: BTreeMap<Step, Wait>,
    faults: BTreeMap<Step, Fault>,
    last_advance: Timestamp,
}

#[derive(Debug)]
struct Wait {
    since: Timestamp,
    faulty_since: Option<Timestamp>,
    cause: String,
}

impl Attempt {
    /// An attempt at those steps of `graph` whose condition `applies`.
    pub fn new(graph: &'static [GraphNode], applies: impl Fn(When) -> bool, now: Timestamp) -> Self {
        Self {
            graph,
            skipped: graph.iter().filter(|(_, when, _)| !applies(*when)).map(|(step, ..)| *step).collect(),
            done: BTreeSet::new(),
            waits: BTreeMap::new(),
            faults: BTreeMap::new(),
            last_advance: now,
        }
    }

    /// The steps that are not done and wait for no other. There are none once the attempt has succeeded.
    pub fn runnable(&self) -> Vec<Step> {
        let mut passed = self.done.clone();
        let mut runnable = Vec::new();
        for (step, _, before) in self.graph {
            if passed.contains(step) || !before.iter().all(|earlier| passed.contains(earlier)) {
                continue;
            }
            if self.skipped.contains(step) {
                passed.insert(*step);
            } else {
                runnable.push(*step);
            }
        }
        runnable
    }

    /// Notes how far a step has come in this pass.
    pub fn record(&mut self, step: Step, result: Result<(), Blocker>, now: Timestamp) {
        let earlier = self.waits.remove(&step);
        let Err(blocker) = result else {
            self.done.insert(step);
            self.last_advance = now;
            return;
        };
        let since = earlier.as_ref().map_or(now, |wait| wait.since);
        let (mut fault, faulty_since) = match blocker {
            Blocker::Waiting(cause) => (Fault::new(cause), None),
            Blocker::Fault(fault) => (fault, earlier.and_then(|wait| wait.faulty_since).or(Some(now))),
        };
        fault.description = one_line(&fault.description);
        if faulty_since.is_some_and(|since| time_left(since, fault.patience, now).is_none()) {
            self.faults.insert(step, fault);
        } else if time_left(since, step.timeout(), now).is_none() {
            fault.description = format!("not done after {}: {}", roughly(step.timeout()), fault.description);
            self.faults.insert(step, fault);
        } else {
            self.waits.insert(step, Wait { since, faulty_since, cause: fault.description });
        }
    }

    /// The faults that have lasted too long. Any of them ends the attempt.
    pub fn faults(&self) -> &BTreeMap<Step, Fault> {
        &self.faults
    }

    /// The share of the steps that is done, in percent.
    pub fn progress(&self) -> i32 {
        let steps = self.graph.len() - self.skipped.len();
        i32::try_from(100 * self.done.len() / steps.max(1)).unwrap_or(100)
    }

    /// The steps that have begun and wait.
    pub fn running_steps(&self) -> Vec<RunningStep> {
        self.waits.iter().map(|(step, wait)| RunningStep { step: *step, cause: wait.cause.clone() }).collect()
    }

    /// How long to wait for the next pass if nothing wakes the Shoot.
    ///
    /// What no watch reports has to be polled. Most such waits are short, so the pause grows with the wait.
    pub fn pause(&self, is_seed_watched: bool, now: Timestamp) -> Duration {
        let is_reported = |(step, wait): (&Step, &Wait)| step.is_woken_by_seed() && wait.faulty_since.is_none();
        if is_seed_watched && self.waits.iter().all(is_reported) {
            return WATCHED_POLL;
        }
        (now.duration_since(self.last_advance).unsigned_abs() / 10).clamp(QUICKEST_POLL, SLOWEST_POLL)
    }
}

/// What has become of the actions that a step has planned in one pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// It has planned none.
    None,
    Sent,
    /// A shadow has only reported them.
    Withheld,
}

/// Whether a step counts as done, given the result of its last plan and what it has written on the way.
pub fn judge_step(step: Step, result: Result<(), Blocker>, writes: Writes) -> Result<(), Blocker> {
    match (result, writes) {
        // What a shadow waits for would come of its own writes, so it goes on to show the later steps' too.
        (Err(Blocker::Waiting(_)), Writes::Withheld) => Ok(()),
        // What was deleted may have made something else just before, so only a pass that finds nothing counts.
        (Ok(()), Writes::Sent) if step.is_cleanup() => Err(Blocker::Waiting("it looks for what is left".into())),
        (result, _) => result,
    }
}

/// A cause can quote an extension or a user's object.
fn one_line(text: &str) -> String {
    let gap = if text.chars().nth(MAX_CAUSE_CHARS).is_some() { " […]" } else { "" };
    format!("{text:.MAX_CAUSE_CHARS$}{gap}").replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{error::Error, rules::shoot::flows::Flow, testing::seeded};

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn in_any_order_each_step_that_applies_runs_once_and_after_its_forerunners(
            flow in prop::sample::select(&[Flow::Reconcile, Flow::Delete, Flow::ForceDelete, Flow::Migrate][..]),
            applying in any::<[bool; 9]>(),
            mut choices in prop::collection::vec(any::<prop::sample::Index>(), 60),
        ) {
            let applies = |when| when == When::Always || applying[when as usize];
            let mut attempt = Attempt::new(flow.graph(), applies, at(0));
            let mut ran = Vec::new();
            while let runnable @ [_, ..] = &attempt.runnable()[..] {
                ran.push(*choices.pop().unwrap().get(runnable));
                attempt.record(ran[ran.len() - 1], Ok(()), at(0));
            }
            let place = |step: &Step| ran.iter().position(|it| it == step);
            for (step, when, before) in flow.graph() {
                prop_assert_eq!(ran.iter().filter(|it| *it == step).count(), usize::from(applies(*when)));
                prop_assert!(place(step).is_none() || before.iter().all(|earlier| place(earlier) < place(step)));
            }
            prop_assert_eq!(attempt.progress(), 100);
        }
    }

    #[test]
    fn a_fault_ends_the_attempt_when_it_has_lasted_and_a_wait_when_its_time_is_up() {
        let waiting = Blocker::Waiting("a\nFake: b".into());
        let faulty = Blocker::Fault(Error::unavailable("down").into());
        let mut attempt = Attempt::new(Flow::Reconcile.graph(), |_| true, at(0));
        for (second, blocker) in [(0, &faulty), (29, &faulty), (31, &waiting), (32, &faulty), (599, &waiting)] {
            attempt.record(Step::Cluster, Err(blocker.clone()), at(second));
            assert!(attempt.faults().is_empty(), "{second}");
        }
        assert_eq!(attempt.running_steps(), [RunningStep { step: Step::Cluster, cause: "a Fake: b".into() }]);
        for (step, second, blocker) in
            [(Step::Cluster, 600, &waiting), (Step::Keys, 0, &faulty), (Step::Keys, 30, &faulty)]
        {
            attempt.record(step, Err(blocker.clone()), at(second));
        }
        let ends: Vec<_> = attempt.faults().values().map(|fault| &fault.description).collect();
        assert_eq!(ends, ["not done after 10m: a Fake: b", "down"]);
    }

    #[test]
    fn a_cleanup_is_done_once_it_finds_nothing_and_a_shadow_does_not_wait_for_its_own_writes() {
        let waiting = Blocker::Waiting("it".into());
        let faulty = Blocker::Fault(Fault::new("down"));
        let (cleanups, others): (Vec<Step>, _) =
            Flow::Delete.graph().iter().map(|(step, ..)| *step).partition(|step| step.is_cleanup());
        assert!(!cleanups.is_empty() && !others.is_empty());
        for step in cleanups.into_iter().chain(others) {
            let is_done = |result, writes| judge_step(step, result, writes).is_ok();
            assert_eq!(is_done(Ok(()), Writes::Sent), !step.is_cleanup(), "{step}");
            for writes in [Writes::None, Writes::Sent, Writes::Withheld] {
                assert!(is_done(Ok(()), writes) || writes == Writes::Sent, "{step}");
                assert_eq!(is_done(Err(waiting.clone()), writes), writes == Writes::Withheld, "{step}");
                assert_eq!(judge_step(step, Err(faulty.clone()), writes), Err(faulty.clone()));
            }
        }
    }

    #[test]
    fn only_what_no_watch_reports_is_polled_quickly() {
        let waiting = Blocker::Waiting("it".into());
        let faulty = Blocker::Fault(Error::unavailable("down").into());
        for (step, blocker, is_seed_watched, expected) in [
            (Step::Etcd, &waiting, true, WATCHED_POLL),
            (Step::Etcd, &waiting, false, QUICKEST_POLL),
            (Step::Etcd, &faulty, true, QUICKEST_POLL),
            (Step::NoNodes, &waiting, true, QUICKEST_POLL),
        ] {
            let mut attempt = Attempt::new(Flow::Reconcile.graph(), |_| true, at(0));
            attempt.record(step, Err(blocker.clone()), at(0));
            assert_eq!(attempt.pause(is_seed_watched, at(1)), expected, "{step}");
        }
    }
}
