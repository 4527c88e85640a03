//! When a Project that nobody uses is marked as stale, and when it is deleted.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    resources::gardener::project::Project,
    rules::policy::{ProjectPolicy, days, end_of},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// With the reason.
    NotStale(&'static str),
    /// `delete_at` is announced once the grace period is over.
    Stale { since: Timestamp, delete_at: Option<Timestamp> },
}

/// `use_found` says what the Project's namespace is still used for, if anything.
pub fn judge(project: &Project, use_found: Option<&'static str>, policy: &ProjectPolicy, now: Timestamp) -> Verdict {
    let Project { metadata, status, .. } = project;
    let last_sign_of_life = metadata.creation_timestamp.max(status.last_activity_timestamp);
    if last_sign_of_life.is_none_or(|time| end_of(time, days(policy.minimum_lifetime_days)) > now) {
        return Verdict::NotStale("the Project is new or was active lately");
    }
    if let Some(reason) = use_found {
        return Verdict::NotStale(reason);
    }
    // A mark from before the last activity was left while nothing ran this check. It announced nothing.
    let marked = status.stale_since_timestamp.filter(|since| Some(*since) >= status.last_activity_timestamp);
    let since = marked.unwrap_or(end_of(now, days(0)));
    // An operator can postpone the deletion by moving this date.
    let delete_at =
        Some(end_of(since, days(policy.stale_expiration_time_days))).max(status.stale_auto_delete_timestamp);
    Verdict::Stale {
        since,
        delete_at: delete_at.filter(|_| end_of(since, days(policy.stale_grace_period_days)) <= now),
    }
}

impl Verdict {
    /// `None` if the status shows this verdict.
    pub fn status_patch(self, project: &Project) -> Option<Value> {
        let (since, delete_at) = match self {
            Self::NotStale(_) => (None, None),
            Self::Stale { since, delete_at } => (Some(since), delete_at),
        };
        let shown = (project.status.stale_since_timestamp, project.status.stale_auto_delete_timestamp);
        (shown != (since, delete_at))
            .then(|| json!({"status": {"staleSinceTimestamp": since, "staleAutoDeleteTimestamp": delete_at}}))
    }

    /// A Project is deleted only on a date that its status has announced.
    pub fn is_due(self, project: &Project, now: Timestamp) -> bool {
        matches!(self, Self::Stale { delete_at: Some(time), .. } if time <= now) && self.status_patch(project).is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::view;

    #[test]
    fn a_project_goes_from_stale_over_announced_to_due() {
        let now: Timestamp = "2026-06-01T00:00:00Z".parse().unwrap();
        let day = |offset: i64| now + jiff::SignedDuration::from_hours(24 * offset);
        let stale = |since, delete_at: Option<i64>| Some((day(since), delete_at.map(day)));
        // Days from now: created, last active, stale since, to be deleted at.
        for (times, use_found, expected, is_due) in [
            ([Some(-29), None, None, None], None, None, false),
            ([Some(-300), Some(-29), Some(-200), Some(-110)], None, None, false),
            ([Some(-300), None, Some(-200), Some(-110)], Some("in use"), None, false),
            ([Some(-300), Some(-40), Some(-200), Some(-110)], None, stale(0, None), false),
            ([Some(-30), None, None, None], None, stale(0, None), false),
            ([Some(-300), None, Some(-13), Some(-1)], None, stale(-13, None), false),
            ([Some(-300), None, Some(-14), Some(-1)], None, stale(-14, Some(76)), false),
            ([Some(-300), None, Some(-200), None], None, stale(-200, Some(-110)), false),
            ([Some(-300), None, Some(-200), Some(5)], None, stale(-200, Some(5)), false),
            ([Some(-300), None, Some(-200), Some(-110)], None, stale(-200, Some(-110)), true),
        ] {
            let [created, active, since, delete_at] = times.map(|offset| offset.map(day));
            let project = view(json!({
                "metadata": {"creationTimestamp": created},
                "status": {"lastActivityTimestamp": active, "staleSinceTimestamp": since, "staleAutoDeleteTimestamp": delete_at},
            }));
            let verdict = judge(&project, use_found, &ProjectPolicy::default(), now);
            let actual =
                if let Verdict::Stale { since, delete_at } = verdict { Some((since, delete_at)) } else { None };
            assert_eq!((actual, verdict.is_due(&project, now)), (expected, is_due), "{times:?}");
        }
    }
}
