//! What counts as activity in a Project, which holds off its stale check.

use jiff::Timestamp;

use crate::resources::{
    Meta,
    full::{self, Time},
    gardener::project::Project,
};

/// Whether a change of a Shoot or BackupEntry is someone's doing. Controllers change only their status and metadata.
pub fn is_spec_change(old: &Meta, new: &Meta) -> bool {
    old.generation != new.generation
}

/// Whether activity at `time` is later than what the Project's status shows, which is in whole seconds.
pub fn is_unrecorded(project: &Project, time: Timestamp) -> bool {
    project.status.last_activity_timestamp.is_none_or(|recorded| time.as_second() > recorded.as_second())
}

/// Writes the time of the last activity into the Project's status.
pub fn record(project: &mut full::gardener::Project, time: Timestamp) {
    project.status.get_or_insert_default().last_activity_timestamp = Some(Time(time));
}
