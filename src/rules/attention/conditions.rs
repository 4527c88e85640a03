//! What one of Gardener's conditions says, on a Shoot or on a Seed.

use jiff::Timestamp;

use super::level::{Attention, Level, with_codes};
use crate::resources::gardener::{conditions::Status, shoot_status::ConditionReport};

/// Judges a condition that is not as it should be. `reconciled` is when its object's last operation ended.
///
/// Each successful operation sets the conditions to `Progressing` and leaves their times as they were.
pub fn judge(report: &ConditionReport, reconciled: Option<Timestamp>, now: Timestamp) -> Attention {
    match report.status {
        Status::False => Attention::new(Level::Failing, words(report), report.since),
        Status::True => Attention::new(Level::Stuck, words(report), report.since),
        Status::Unknown => Attention::new(Level::Unknown, words(report), report.since),
        Status::Progressing => Attention::under_way(words(report), report.since.max(reconciled), now),
    }
}

/// Such as `EveryNodeReady is False (MissingNodes): Pool a has 1 of 3 nodes.`
pub fn words(ConditionReport { r#type, status, reason, message, codes, .. }: &ConditionReport) -> String {
    let reason = if reason.is_empty() { String::new() } else { format!(" ({reason})") };
    let message = if message.is_empty() { String::new() } else { format!(": {message}") };
    with_codes(&format!("{type} is {status}{reason}{message}"), codes)
}
