//! Writes findings into Gardener's lists of conditions.

use std::time::Duration;

use jiff::Timestamp;

use super::policy::time_left;
use crate::resources::{
    full::{self, Time},
    gardener::conditions::{self, Condition, Status},
};

/// The longest list of names in a message.
const MAX_NAMED: usize = 5;

/// What a check has found: a condition without its times.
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
    /// A finding without error codes.
    pub fn new(r#type: impl Into<String>, status: Status, reason: impl AsRef<str>, message: impl Into<String>) -> Self {
        Self {
            r#type: r#type.into(),
            status,
            reason: reason.as_ref().to_owned(),
            message: message.into(),
            codes: Vec::new(),
        }
    }

    /// Whether the conditions say this already.
    ///
    /// Good news in another program's words counts, so that a hand-over rewrites nothing.
    pub fn is_in(&self, conditions: &[Condition]) -> bool {
        conditions::find(conditions, &self.r#type).is_some_and(|old| {
            (old.status, &old.reason) == (self.status, &self.reason)
                && (self.status == Status::True || old.message == self.message)
        })
    }

    /// For how much longer a failure is shown as `Progressing`, or `None` if it is shown as it is.
    ///
    /// A condition that was true gets `threshold` to recover.
    pub fn grace_left(&self, conditions: &[Condition], threshold: Duration, now: Timestamp) -> Option<Duration> {
        if self.status == Status::True {
            return None;
        }
        let old = conditions::find(conditions, &self.r#type)?;
        let failing_since = match old.status {
            Status::True => now,
            Status::Progressing => old.last_transition_time?,
            Status::Unknown | Status::False => return None,
        };
        time_left(failing_since, threshold, now)
    }

    /// The finding as it is to be shown, which is as `Progressing` while it has [grace left](Self::grace_left).
    pub fn with_grace_period(self, conditions: &[Condition], threshold: Duration, now: Timestamp) -> Self {
        match self.grace_left(conditions, threshold, now) {
            Some(_) => Self { status: Status::Progressing, ..self },
            None => self,
        }
    }
}

/// Puts these findings into a list of conditions. Other conditions stay, and a time moves only with a change.
pub fn record(list: &mut Vec<full::status::Condition>, findings: &[Finding], now: Timestamp) {
    for finding in findings {
        if !list.iter().any(|condition| condition.r#type == finding.r#type) {
            list.push(full::status::Condition { r#type: finding.r#type.clone(), ..Default::default() });
        }
        for condition in list.iter_mut().filter(|condition| condition.r#type == finding.r#type) {
            if condition.status != Some(finding.status) {
                condition.status = Some(finding.status);
                condition.last_transition_time = Some(Time(now));
            }
            let is_same_text = condition.reason.as_ref() == Some(&finding.reason)
                && condition.message.as_ref() == Some(&finding.message)
                && condition.codes == finding.codes;
            if !is_same_text {
                condition.reason = Some(finding.reason.clone());
                condition.message = Some(finding.message.clone());
                condition.codes.clone_from(&finding.codes);
                condition.last_update_time = Some(Time(now));
            }
        }
    }
}

/// Names the first few items, as in "a, b and 3 more". It keeps a message short, however large the fleet is.
pub fn name_some(items: &[impl ToString]) -> String {
    let named: Vec<String> = items.iter().take(MAX_NAMED).map(ToString::to_string).collect();
    match items.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::resources::{
        FromJson, Parsed,
        full::{Resource, gardener::Seed},
        json,
    };

    fn at(minute: u8) -> Timestamp {
        format!("2026-01-01T12:{minute:02}:00Z").parse().unwrap()
    }

    /// Records a finding as a write does, and returns the list that would be stored.
    fn stored_after(list: &Value, finding: Finding, now: Timestamp) -> Value {
        let live = Parsed::<Seed>::from_json(&Seed::KIND, json!({"status": {"conditions": list}})).unwrap();
        let mut seed = live.typed.clone();
        record(&mut seed.status.conditions, &[finding], now);
        live.edited(&seed)["status"]["conditions"].take()
    }

    #[test]
    fn each_time_moves_with_its_own_fields() {
        let mut list = json!([{"type": "Other", "unknown": 1}]);
        for (minute, status, message, codes, [transition, update]) in [
            (1, Status::True, "a", None, [1, 1]),
            (2, Status::True, "a", None, [1, 1]),
            (3, Status::True, "b", None, [1, 3]),
            (4, Status::False, "b", None, [4, 3]),
            (5, Status::False, "b", Some("ERR"), [4, 5]),
            (6, Status::False, "b", None, [4, 6]),
        ] {
            let mut finding = Finding::new("Ours", status, "Reason", message);
            finding.codes.extend(codes.map(str::to_owned));
            list = stored_after(&list, finding, at(minute) + Duration::from_millis(700));
            let ours = json::without_nulls(json!({
                "type": "Ours", "status": status, "reason": "Reason", "message": message,
                "codes": codes.map(|code| [code]), "lastTransitionTime": at(transition), "lastUpdateTime": at(update),
            }));
            assert_eq!(list, json!([{"type": "Other", "unknown": 1}, ours]), "{minute}");
        }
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
            let left = finding.grace_left(std::slice::from_ref(&old), Duration::from_mins(threshold), at(3));
            let finding = finding.with_grace_period(&[old], Duration::from_mins(threshold), at(3));
            assert_eq!((finding.status, left.map(|left| left.as_secs() / 60)), expected, "{threshold}");
        }
    }
}
