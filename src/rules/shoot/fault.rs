//! What keeps a step from being done.

use std::time::Duration;

use crate::{
    error::{Error, Refusal},
    resources::Unreadable,
};

/// How long an error that may pass by itself is put up with.
pub const PATIENCE: Duration = Duration::from_secs(30);
const CONFIGURATION_PROBLEM: &str = "ERR_CONFIGURATION_PROBLEM";

/// Why a step that has done all it can is not finished.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocker {
    /// Someone else has to act first. It says who, and on what.
    Waiting(String),
    Fault(Fault),
}

/// Something that has gone wrong. Users read the description, so it must hold no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub description: String,
    /// Gardener's error codes.
    pub codes: Vec<String>,
    /// How long it may last before it ends the attempt.
    pub patience: Duration,
}

impl Fault {
    /// A fault that ends the attempt at once. Another attempt follows.
    pub fn new(description: impl Into<String>) -> Self {
        Self { description: description.into(), codes: Vec::new(), patience: Duration::ZERO }
    }

    /// A fault that fails the Shoot until its spec changes or it is retried.
    pub fn configuration(description: impl Into<String>) -> Self {
        Self { codes: vec![CONFIGURATION_PROBLEM.into()], ..Self::new(description) }
    }

    /// Whether it may pass by itself, as an outage does.
    pub fn is_transient(&self) -> bool {
        !self.patience.is_zero()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let is_permanent = matches!(error.refusal(), Some(Refusal::NamespaceTaken | Refusal::TooLarge));
        let patience = if is_permanent { Duration::ZERO } else { PATIENCE };
        Self { patience, ..Self::new(error.to_string()) }
    }
}

impl From<Unreadable> for Fault {
    fn from(unreadable: Unreadable) -> Self {
        Error::from(unreadable).into()
    }
}

/// For a caller that tries again whatever has stopped the plan.
impl From<Blocker> for Error {
    fn from(blocker: Blocker) -> Self {
        let (Blocker::Waiting(description) | Blocker::Fault(Fault { description, .. })) = blocker;
        Self::unavailable(description)
    }
}
