//! How far one attempt has got through its graph. Losing this costs time and nothing else.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;

use super::{
    Fault, Halt, Stepped,
    flows::{Row, Step, When},
};
use crate::rules::policy::{roughly, time_left};

const QUICKEST_POLL: Duration = Duration::from_millis(200);
const SLOWEST_POLL: Duration = Duration::from_secs(5);
const MAX_CAUSE_CHARS: usize = 1000;

#[derive(Debug)]
pub struct Attempt {
    graph: &'static [Row],
    skipped: BTreeSet<Step>,
    done: BTreeSet<Step>,
    waits: BTreeMap<Step, Wait>,
    /// Each of these ends the attempt.
    pub faults: BTreeMap<Step, Fault>,
    last_advance: Timestamp,
}

#[derive(Debug)]
struct Wait {
    since: Timestamp,
    faulty_since: Option<Timestamp>,
    cause: String,
}

impl Attempt {
    pub fn new(graph: &'static [Row], applies: impl Fn(When) -> bool, now: Timestamp) -> Self {
        let skipped = graph.iter().filter(|(_, when, _)| !applies(*when)).map(|(step, ..)| *step).collect();
        let (done, waits, faults) = Default::default();
        Self { graph, skipped, done, waits, faults, last_advance: now }
    }

    /// The steps that are not done and wait for no other.
    pub fn runnable(&self) -> Vec<Step> {
        let (mut passed, mut runnable) = (self.done.clone(), Vec::new());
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

    pub fn record(&mut self, step: Step, result: Stepped, now: Timestamp) {
        let earlier = self.waits.remove(&step);
        let since = earlier.as_ref().map_or(now, |wait| wait.since);
        let (mut fault, faulty_since) = match result {
            Ok(()) => {
                self.done.insert(step);
                self.last_advance = now;
                return;
            }
            Err(Halt::Waiting(description)) => {
                (Fault { description, codes: Vec::new(), patience: Duration::ZERO }, None)
            }
            Err(Halt::Fault(fault)) => (fault, earlier.and_then(|wait| wait.faulty_since).or(Some(now))),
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

    /// In percent.
    pub fn progress(&self) -> usize {
        100 * self.done.len() / (self.graph.len() - self.skipped.len()).max(1)
    }

    /// A line for each step that is running, which [`running_steps`] reads back.
    pub fn description(&self) -> String {
        let lines: Vec<_> = self.waits.iter().map(|(step, wait)| format!("{}: {}", step.title(), wait.cause)).collect();
        lines.join("\n")
    }

    /// Most waits are short, so the pause grows with the wait.
    pub fn pause(&self, now: Timestamp) -> Duration {
        (now.duration_since(self.last_advance).unsigned_abs() / 10).clamp(QUICKEST_POLL, SLOWEST_POLL)
    }
}

/// The name of each step in a description, with what it waits for.
pub fn running_steps(description: &str) -> impl Iterator<Item = (&str, &str)> {
    description.lines().filter_map(|line| line.split_once(": "))
}

/// A cause can quote an extension or a user's object.
fn one_line(text: &str) -> String {
    text.chars().take(MAX_CAUSE_CHARS).map(|it| if it.is_control() { ' ' } else { it }).collect()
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
            applying in any::<[bool; 5]>(),
            mut choices in prop::collection::vec(any::<prop::sample::Index>(), 40),
        ) {
            let applies = |when| when == When::Always || applying[when as usize];
            let (mut attempt, mut ran) = (Attempt::new(flow.graph(), applies, at(0)), Vec::new());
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
        let (waiting, faulty) = (Halt::Waiting("a\nFake: b".into()), Halt::from(Error::Unavailable("down".into())));
        let mut attempt = Attempt::new(Flow::Reconcile.graph(), |_| true, at(0));
        for (second, halt) in [(0, &faulty), (29, &faulty), (31, &waiting), (32, &faulty), (599, &waiting)] {
            attempt.record(Step::Cluster, Err(halt.clone()), at(second));
            assert!(attempt.faults.is_empty(), "{second}");
        }
        assert_eq!(running_steps(&attempt.description()).collect::<Vec<_>>(), [("Writing the Cluster", "a Fake: b")]);
        for (step, second, halt) in
            [(Step::Cluster, 600, &waiting), (Step::Keys, 0, &faulty), (Step::Keys, 30, &faulty)]
        {
            attempt.record(step, Err(halt.clone()), at(second));
        }
        let ends: Vec<_> = attempt.faults.values().map(|fault| &fault.description).collect();
        assert_eq!(ends, ["not done after 10m: a Fake: b", "down"]);
    }
}
