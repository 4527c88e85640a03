//! The steps that an attempt is at, and the form in which a Shoot's status stores them.
//!
//! Gardener's schema has one field for this, `status.lastOperation.description`. It holds a line for each step: the
//! step's title, a colon and what it waits for. Other replicas have nothing else to tell the steps from.

use super::flows::Step;

const SEPARATOR: &str = ": ";

/// A step that has begun and is not done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunningStep {
    pub step: Step,
    /// What it waits for, on one line.
    pub cause: String,
}

/// The description that stores these steps.
pub fn encode(steps: &[RunningStep]) -> String {
    let lines: Vec<_> = steps.iter().map(|RunningStep { step, cause }| format!("{step}{SEPARATOR}{cause}")).collect();
    lines.join("\n")
}

/// The steps that a description stores. Any other text gives none.
pub fn decode(description: &str) -> Vec<RunningStep> {
    let running = |line: &str| {
        let (title, cause) = line.split_once(SEPARATOR)?;
        Some(RunningStep { step: title.parse().ok()?, cause: cause.to_owned() })
    };
    description.lines().filter_map(running).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::shoot::flows::Flow;

    #[test]
    fn every_step_is_read_back_and_nothing_else_is() {
        for flow in [Flow::Reconcile, Flow::Delete, Flow::ForceDelete, Flow::Migrate] {
            let running = |(step, ..): &(Step, _, _)| RunningStep { step: *step, cause: "Etcd a: not ready".into() };
            let steps: Vec<_> = flow.graph().iter().map(running).collect();
            assert_eq!(decode(&encode(&steps)), steps);
        }
        assert_eq!(decode("The operation has begun.\nwarning: it is slow"), []);
    }
}
