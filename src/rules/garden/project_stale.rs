//! When a Project that nobody uses is marked as stale, and when it is deleted.

use jiff::Timestamp;

use crate::{
    resources::{
        full::{self, Time},
        gardener::{bindings::Binding, project::Project},
    },
    rules::policy::{ProjectPolicy, days, end_of},
};

/// The reasons of this controller's Events.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    ProjectStale,
    StaleProjectDeleted,
}

/// What keeps a Project from being stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Exemption {
    #[strum(to_string = "the Project is new or was active lately")]
    RecentActivity,
    #[strum(to_string = "the Project has no namespace")]
    NoNamespace,
    #[strum(to_string = "its namespace asks to skip the check")]
    SkipRequested,
    #[strum(to_string = "the Project has Shoots")]
    Shoots,
    #[strum(to_string = "the Project has backups")]
    Backups,
    #[strum(to_string = "the Project has Plants")]
    Plants,
    #[strum(to_string = "a Shoot uses the Project's credentials or Quotas")]
    SharedCredentials,
}

/// Whether a Project is stale, and since when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staleness {
    NotStale(Exemption),
    Stale {
        since: Timestamp,
        /// It is announced once the grace period is over.
        delete_at: Option<Timestamp>,
    },
}

/// Whether a binding, of whichever Project, names credentials or a Quota in this namespace.
pub fn draws_on<B: Binding>(binding: &B, namespace: &str) -> bool {
    binding.credentials_key().namespace == namespace || binding.quotas().iter().any(|key| key.namespace == namespace)
}

/// Judges a Project by its dates. `use_found` says what its namespace is still used for, if anything.
pub fn judge(project: &Project, use_found: Option<Exemption>, policy: &ProjectPolicy, now: Timestamp) -> Staleness {
    let Project { metadata, status, .. } = project;
    let last_sign_of_life = metadata.creation_timestamp.max(status.last_activity_timestamp);
    if last_sign_of_life.is_none_or(|time| end_of(time, days(policy.minimum_lifetime_days)) > now) {
        return Staleness::NotStale(Exemption::RecentActivity);
    }
    if let Some(exemption) = use_found {
        return Staleness::NotStale(exemption);
    }
    // A mark from before the last activity was left while nothing ran this check. It announced nothing.
    let marked = status.stale_since_timestamp.filter(|since| Some(*since) >= status.last_activity_timestamp);
    let since = marked.unwrap_or(end_of(now, days(0)));
    let is_in_grace_period = end_of(since, days(policy.stale_grace_period_days)) > now;
    if is_in_grace_period {
        return Staleness::Stale { since, delete_at: None };
    }
    // An operator can postpone the deletion by moving the date in the status.
    let earliest = end_of(since, days(policy.stale_expiration_time_days));
    Staleness::Stale { since, delete_at: Some(earliest).max(status.stale_auto_delete_timestamp) }
}

impl Staleness {
    /// Whether the Project's status shows this already.
    pub fn is_in(self, project: &Project) -> bool {
        project.status.stale_since_timestamp == self.since()
            && project.status.stale_auto_delete_timestamp == self.delete_at()
    }

    /// Writes the dates into the Project's status, or removes them.
    pub fn record(self, project: &mut full::gardener::Project) {
        let status = project.status.get_or_insert_default();
        status.stale_since_timestamp = self.since().map(Time);
        status.stale_auto_delete_timestamp = self.delete_at().map(Time);
    }

    /// Whether the Project is to be deleted now. That happens only on a date that its status has announced.
    pub fn is_due(self, project: &Project, now: Timestamp) -> bool {
        self.delete_at().is_some_and(|time| time <= now) && self.is_in(project)
    }

    /// Says in words what has been found, for the log and for an Event.
    pub fn message(self) -> String {
        match self {
            Self::NotStale(exemption) => exemption.to_string(),
            Self::Stale { since, delete_at: None } => format!("The Project has been unused since {since}."),
            Self::Stale { since, delete_at: Some(time) } => {
                format!("The Project has been unused since {since}. Unless that changes, it is deleted at {time}.")
            }
        }
    }

    fn since(self) -> Option<Timestamp> {
        match self {
            Self::NotStale(_) => None,
            Self::Stale { since, .. } => Some(since),
        }
    }

    fn delete_at(self) -> Option<Timestamp> {
        match self {
            Self::NotStale(_) => None,
            Self::Stale { delete_at, .. } => delete_at,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
            ([Some(-300), None, Some(-200), Some(-110)], Some(Exemption::Shoots), None, false),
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
                "status": {
                    "lastActivityTimestamp": active,
                    "staleSinceTimestamp": since,
                    "staleAutoDeleteTimestamp": delete_at,
                },
            }));
            let staleness = judge(&project, use_found, &ProjectPolicy::default(), now);
            let actual =
                if let Staleness::Stale { since, delete_at } = staleness { Some((since, delete_at)) } else { None };
            assert_eq!((actual, staleness.is_due(&project, now)), (expected, is_due), "{times:?}");
        }
    }
}
