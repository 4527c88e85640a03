//! The spans of the protocol, which all follow from how long a permit lasts.

use std::time::Duration;

use jiff::Timestamp;

use super::marks::DURATION_ANNOTATION;
use crate::{
    resources::full::Typed,
    rules::policy::{ShootPolicy, end_of},
};

const SHORTEST_PERMIT: Duration = Duration::from_secs(10);

/// How long a permit lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timing(Duration);

impl Timing {
    /// The one that is configured.
    pub fn of(policy: &ShootPolicy) -> Self {
        Self::new(policy.permit_duration.0)
    }

    pub(super) fn new(permit: Duration) -> Self {
        Self(Duration::from_secs(permit.max(SHORTEST_PERMIT).as_secs()))
    }

    /// The one that a namespace or a BackupEntry records, if it does.
    pub fn noted_on(object: &impl Typed) -> Option<Self> {
        let seconds: u32 = object.annotation(DURATION_ANNOTATION)?.parse().ok()?;
        Some(Self::new(Duration::from_secs(seconds.into())))
    }

    /// Writes it where [`Self::noted_on`] reads it.
    pub fn note_on(self, object: &mut impl Typed) {
        object.set_annotation(DURATION_ANNOTATION, &self.0.as_secs().to_string());
    }

    /// The end of a permit. It counts from before the question, since the answer may be held up on its way.
    pub fn permit_until(self, asked: Timestamp) -> Timestamp {
        end_of(asked, self.0)
    }

    /// How often a control plane asks. Four questions in a row may go unanswered.
    pub fn period(self) -> Duration {
        self.0 / 5
    }

    /// For how long a resolver may remember the owner record.
    pub fn record_lifetime(self) -> Duration {
        Duration::from_secs(self.period().as_secs())
    }

    /// Allows for clocks that differ, and for the seconds that MCM takes to notice that it has lost its Lease.
    pub fn margin(self) -> Duration {
        self.period()
    }

    /// How long a recovery waits after it has changed the owner record.
    pub fn wait(self) -> Duration {
        self.record_lifetime() + self.0 + self.margin()
    }
}
