//! Writes findings into Gardener's lists of conditions.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::policy::time_left;
use crate::resources::{
    gardener::conditions::{self, Condition, Status},
    json,
};

/// The longest list of names in a message.
const MAX_NAMED: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub r#type: String,
    pub status: Status,
    pub reason: String,
    pub message: String,
    /// Gardener's error codes.
    pub codes: Vec<String>,
}

impl Finding {
    pub fn new(r#type: impl Into<String>, status: Status, reason: &str, message: impl Into<String>) -> Self {
        Self { r#type: r#type.into(), status, reason: reason.into(), message: message.into(), codes: Vec::new() }
    }

    /// Good news in another program's words counts, so that a hand-over rewrites nothing.
    pub fn is_in(&self, conditions: &[Condition]) -> bool {
        conditions::find(conditions, &self.r#type).is_some_and(|old| {
            (old.status, &old.reason) == (self.status, &self.reason)
                && (self.status == Status::True || old.message == self.message)
        })
    }

    /// A condition that was true is only `Progressing` until `threshold` has passed. Also returns
    /// how much of that is left.
    pub fn softened(self, conditions: &[Condition], threshold: Duration, now: Timestamp) -> (Self, Option<Duration>) {
        let since = conditions::find(conditions, &self.r#type).and_then(|old| match old.status {
            _ if self.status == Status::True => None,
            Status::True => Some(now),
            Status::Progressing => old.last_transition_time,
            Status::Unknown | Status::False => None,
        });
        let left = since.and_then(|since| time_left(since, threshold, now));
        (if left.is_some() { Self { status: Status::Progressing, ..self } } else { self }, left)
    }
}

/// The whole list with these findings in it. Other conditions and fields stay as they are.
pub fn apply(list: &[Value], findings: &[Finding], now: Timestamp) -> Vec<Value> {
    let (mut list, now) = (list.to_vec(), json::time(now));
    for Finding { r#type, status, reason, message, codes } in findings {
        let codes = Some(codes).filter(|codes| !codes.is_empty());
        if !list.iter().any(|condition| json::text(condition, "/type") == r#type) {
            list.push(json!({"type": r#type}));
        }
        for condition in list.iter_mut().filter(|condition| json::text(condition, "/type") == r#type) {
            let transition = (json!({"status": status}), json!({"lastTransitionTime": now}));
            let update =
                (json!({"reason": reason, "message": message, "codes": codes}), json!({"lastUpdateTime": now}));
            for (change, stamp) in [transition, update] {
                let changed = json::merged(condition.clone(), &change);
                if changed != *condition {
                    *condition = json::merged(changed, &stamp);
                }
            }
        }
    }
    list
}

/// Such as "a, b and 3 more". It keeps a message short, however large the fleet is.
pub fn name_some(items: &[impl ToString]) -> String {
    let named: Vec<String> = items.iter().take(MAX_NAMED).map(ToString::to_string).collect();
    match items.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(minute: u8) -> Timestamp {
        format!("2026-01-01T12:{minute:02}:00Z").parse().unwrap()
    }

    #[test]
    fn each_time_moves_with_its_own_fields() {
        let times = |list: &[Value]| [&list[1]["lastTransitionTime"], &list[1]["lastUpdateTime"]].map(Value::clone);
        let mut list = vec![json!({"type": "Other", "unknown": 1})];
        for (minute, status, message, expected) in [
            (1, Status::True, "a", [1, 1]),
            (2, Status::True, "a", [1, 1]),
            (3, Status::True, "b", [1, 3]),
            (4, Status::False, "b", [4, 3]),
        ] {
            list = apply(&list, &[Finding::new("Ours", status, "Reason", message)], at(minute));
            assert_eq!(times(&list), expected.map(|minute| json!(at(minute))), "{minute}");
        }
        assert_eq!(list[0], json!({"type": "Other", "unknown": 1}));
    }

    #[test]
    fn only_what_was_true_passes_through_progressing() {
        for (old, threshold, expected) in [
            (Status::True, 0, (Status::False, None)),
            (Status::True, 5, (Status::Progressing, Some(5))),
            (Status::Progressing, 5, (Status::Progressing, Some(2))),
            (Status::Progressing, 3, (Status::False, None)),
            (Status::Unknown, 5, (Status::False, None)),
        ] {
            let old =
                Condition { r#type: "A".into(), status: old, last_transition_time: Some(at(0)), ..Default::default() };
            let finding = Finding::new("A", Status::False, "Reason", "");
            let (finding, left) = finding.softened(&[old], Duration::from_mins(threshold), at(3));
            assert_eq!((finding.status, left.map(|left| left.as_secs() / 60)), expected, "{threshold}");
        }
    }
}
