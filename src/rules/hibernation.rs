//! What a Shoot's hibernation schedules ask for.
//!
//! A schedule acts when it fires, and only once. Acting on "it is night now" would undo a manual
//! wake-up.

use std::{cmp::Reverse, ops::RangeInclusive};

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use super::{cron::Cron, policy::Policy};
use crate::{
    error::{Error, Result},
    resources::{annotations::HIBERNATION_SET_ANNOTATION, gardener::Shoot, json},
};

const LONGEST_LOOK_BACK: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_SCHEDULES: usize = 100;
/// Enough for a year of nights.
const MAX_FIRINGS: i64 = 1500;
/// Schedules that fire more often are not followed further, so that `* * * * *` costs a forecast little.
const MAX_FIRINGS_PER_DAY: i64 = 50;

/// What a schedule asks for when it fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Hibernate,
    Wake,
}

impl Action {
    /// The value that the action gives `spec.hibernation.enabled`.
    pub fn hibernates(self) -> bool {
        self == Self::Hibernate
    }

    /// The reason of the Event that says that the action was taken.
    pub fn event_reason(self) -> HibernationReason {
        match self {
            Self::Hibernate => HibernationReason::Hibernated,
            Self::Wake => HibernationReason::WokenUp,
        }
    }
}

/// One time at which a schedule fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Firing {
    pub action: Action,
    pub time: Timestamp,
    /// Its index in `spec.hibernation.schedules`.
    pub schedule: usize,
}

/// Where a Shoot's schedules stand at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScheduleState {
    /// It has fired within the deadline, and is to be acted on.
    Due(Firing),
    /// Espalier has set the Shoot's state since it fired, so only the status is left to write.
    Overtaken(Firing),
    /// It fired before the deadline, and nothing has acted since.
    Missed(Firing),
    NothingDue,
    NoSchedules,
    Deleting,
    /// The Shoot has failed for good, and nothing would carry a change out.
    Failed,
}

/// What the schedules ask for now, and when they fire next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub state: ScheduleState,
    pub next: Option<Firing>,
}

/// The reasons of the Events that schedules cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
pub enum HibernationReason {
    Hibernated,
    WokenUp,
    HibernationScheduleMissed,
}

/// How long after a schedule has fired the policy still has it acted on.
pub fn deadline(policy: &Policy) -> Option<SignedDuration> {
    SignedDuration::try_from(policy.shoot_hibernation.trigger_deadline_duration.0).ok()
}

/// Decides what the schedules ask for at `now`. Errors name a field of the Shoot.
///
/// `gardener_version` is the one that runs now: a Shoot that failed under another is tried again. `None` stands for
/// the one that the Shoot reports.
pub fn decide(
    shoot: &Shoot,
    deadline: Option<SignedDuration>,
    gardener_version: Option<&str>,
    now: Timestamp,
) -> Result<Decision> {
    let Shoot { metadata, status, .. } = shoot;
    if metadata.is_deleting() {
        return Ok(Decision { state: ScheduleState::Deleting, next: None });
    }
    let triggers = parse(shoot)?;
    // Of two that fire together, the one listed first wins.
    let next = triggers.iter().filter_map(|it| it.at(it.cron.next(now, &it.zone))).min_by_key(|firing| firing.time);
    let latest_within = |span: SignedDuration| {
        let earliest = now.checked_sub(span.min(LONGEST_LOOK_BACK)).ok();
        let since = earliest.max(status.last_hibernation_trigger_time.or(metadata.creation_timestamp))?;
        triggers
            .iter()
            .filter_map(|it| it.at(it.cron.latest(since, now, &it.zone)))
            .min_by_key(|firing| Reverse(firing.time))
    };
    let has_failed_for_good = shoot.has_failed()
        && metadata.generation == status.observed_generation
        && gardener_version.is_none_or(|version| version == status.gardener.version);
    let is_overtaken = |firing: &Firing| metadata.annotated_time(HIBERNATION_SET_ANNOTATION) >= Some(firing.time);

    let state = if triggers.is_empty() {
        ScheduleState::NoSchedules
    } else if has_failed_for_good {
        ScheduleState::Failed
    } else if let Some(firing) = latest_within(deadline.unwrap_or(LONGEST_LOOK_BACK)) {
        if is_overtaken(&firing) { ScheduleState::Overtaken(firing) } else { ScheduleState::Due(firing) }
    } else {
        latest_within(LONGEST_LOOK_BACK)
            .filter(|firing| !is_overtaken(firing))
            .map_or(ScheduleState::NothingDue, ScheduleState::Missed)
    };
    Ok(Decision { state, next })
}

/// What is due at the start of `period`, and each later firing in it. The second value is where it
/// stopped early, if it did.
pub fn upcoming(
    shoot: &Shoot,
    deadline: Option<SignedDuration>,
    period: &RangeInclusive<Timestamp>,
) -> Result<(Vec<Firing>, Option<Timestamp>)> {
    let mut firings = match decide(shoot, deadline, None, *period.start())?.state {
        ScheduleState::NoSchedules | ScheduleState::Deleting | ScheduleState::Failed => return Ok((Vec::new(), None)),
        ScheduleState::Due(firing) => vec![firing],
        _ => Vec::new(),
    };
    let mut triggers: Vec<_> =
        parse(shoot)?.into_iter().map(|it| (it.cron.next(*period.start(), &it.zone), it)).collect();
    let mut count = 0;
    while let Some(first) = triggers.iter().filter_map(|(next, it)| it.at(*next)).min_by_key(|firing| firing.time) {
        let days_begun = first.time.duration_since(*period.start()).as_hours() / 24 + 1;
        if !period.contains(&first.time) || count >= MAX_FIRINGS.min(days_begun * MAX_FIRINGS_PER_DAY) {
            return Ok((firings, Some(first.time).filter(|time| period.contains(time))));
        }
        firings.push(first);
        for (next, trigger) in triggers.iter_mut().filter(|(next, _)| *next == Some(first.time)) {
            *next = trigger.cron.next(first.time, &trigger.zone);
            count += 1;
        }
    }
    Ok((firings, None))
}

impl ScheduleState {
    /// Whether a schedule has fired, and the Shoot's status does not say so yet.
    pub fn is_unrecorded(self) -> bool {
        matches!(self, Self::Due(_) | Self::Overtaken(_))
    }

    /// The merge patch that marks the firing as handled, if one is left to mark.
    pub fn record(self, now: Timestamp) -> Option<Value> {
        self.is_unrecorded().then(|| json!({"status": {"lastHibernationTriggerTime": json::time(now)}}))
    }

    /// Whether a firing was missed that would have changed the Shoot.
    pub fn has_missed_a_change(self, shoot: &Shoot) -> bool {
        matches!(self, Self::Missed(firing) if firing.action.hibernates() != shoot.spec.hibernation.enabled)
    }

    /// The action that is due, if one is.
    pub fn action(self) -> Option<Action> {
        match self {
            Self::Due(firing) => Some(firing.action),
            _ => None,
        }
    }

    /// The state as a sentence, for previews and Events.
    pub fn explanation(self) -> String {
        let fired = |Firing { action, time, schedule }| {
            let what = if action == Action::Hibernate { "hibernation" } else { "a wake-up" };
            format!("Schedule {schedule} asked for {what} at {time}")
        };
        match self {
            Self::Due(firing) => format!("{}.", fired(firing)),
            Self::Overtaken(firing) => format!("{}, and the Shoot's state was set after that.", fired(firing)),
            Self::Missed(firing) => format!("{}, which was missed and is now past the deadline.", fired(firing)),
            Self::NothingDue => "No schedule has fired since the last one was acted on.".into(),
            Self::NoSchedules => "The Shoot has no hibernation schedule.".into(),
            Self::Deleting => "The Shoot is being deleted.".into(),
            Self::Failed => "The Shoot has failed, and schedules do not apply until it is retried or changed.".into(),
        }
    }
}

/// The start or the end of one schedule.
struct Trigger {
    action: Action,
    schedule: usize,
    cron: Cron,
    zone: TimeZone,
}

impl Trigger {
    fn at(&self, time: Option<Timestamp>) -> Option<Firing> {
        Some(Firing { action: self.action, time: time?, schedule: self.schedule })
    }
}

fn parse(shoot: &Shoot) -> Result<Vec<Trigger>> {
    let schedules = &shoot.spec.hibernation.schedules;
    if schedules.len() > MAX_SCHEDULES {
        return Err(Error::invalid("spec.hibernation.schedules", format!("must have at most {MAX_SCHEDULES} entries")));
    }
    let mut triggers = Vec::new();
    for (index, schedule) in schedules.iter().enumerate() {
        let invalid = |field: &str, problem: String| {
            Error::invalid(format!("spec.hibernation.schedules[{index}].{field}"), problem)
        };
        let location = if schedule.location.is_empty() { "UTC" } else { &schedule.location };
        // jiff ignores case in the name, and Gardener does not.
        let zone = (TimeZone::get(location).ok().filter(|zone| zone.iana_name() == Some(location)))
            .ok_or_else(|| invalid("location", "must be an IANA time zone such as Europe/Berlin".into()))?;
        for (field, text, action) in
            [("start", &schedule.start, Action::Hibernate), ("end", &schedule.end, Action::Wake)]
        {
            if let Some(text) = text {
                let cron = text.parse().map_err(|problem| invalid(field, problem))?;
                triggers.push(Trigger { action, schedule: index, cron, zone: zone.clone() });
            }
        }
    }
    Ok(triggers)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        rules::cron::parse_duration,
        testing::{text, vectors, view},
    };

    #[test]
    fn vectors_pass() {
        let cases = vectors("hibernation");
        assert_eq!(cases.len(), 224);
        let mut differing = Vec::new();
        for case in &cases {
            let input = &case["input"];
            let deadline = parse_duration(text(input, "/triggerDeadline"));
            let now = text(input, "/now").parse().unwrap();
            let decision = decide(&view(input["shoot"].clone()), deadline, Some(text(input, "/gardenerVersion")), now);
            let actual = decision.ok().map(|Decision { state, next }| {
                let action = state.action().map_or("none".into(), |action| format!("{action:?}").to_lowercase());
                json!([action, next.map(|firing| firing.time)])
            });
            let expected = &case["expected"];
            if actual != expected.get("action").map(|action| json!([action, expected["nextTrigger"]])) {
                differing.push(text(case, "/name"));
            }
        }
        // Gardener's cron library skips a day when the clocks move by half an hour.
        assert_eq!(
            differing,
            ["-70m", "-10m"].map(|offset| format!(r#"dst Australia/Lord_Howe 2024-10-05 "0 8" {offset}"#))
        );
    }

    /// Scenario: a wake-up was missed while the controller was down.
    #[test]
    fn a_firing_is_caught_up_once_and_a_miss_is_reported() {
        let at = |time: &str| format!("2026-03-02T{time}:00Z").parse::<Timestamp>().unwrap();
        let state = |last_trigger: &str, now: &str| {
            let spec = json!({"hibernation": {"schedules": [{"end": "0 6 * * *"}]}});
            let shoot = view(json!({"spec": spec, "status": {"lastHibernationTriggerTime": at(last_trigger)}}));
            decide(&shoot, Some(SignedDuration::from_hours(2)), None, at(now)).unwrap().state
        };
        let wake = Firing { action: Action::Wake, time: at("06:00"), schedule: 0 };
        assert_eq!(state("00:00", "06:20"), ScheduleState::Due(wake));
        assert_eq!(state("06:20", "06:40"), ScheduleState::NothingDue);
        assert_eq!(state("00:00", "08:30"), ScheduleState::Missed(wake));
    }

    #[test]
    fn a_schedule_that_fires_every_minute_is_followed_only_briefly_and_an_hourly_one_for_the_week() {
        let now: Timestamp = "2027-01-01T00:00:30Z".parse().unwrap();
        let week = now..=now + SignedDuration::from_hours(7 * 24);
        let follow = |start: &str| {
            let shoot = json!({"spec": {"hibernation": {"schedules": [{"start": start}]}}});
            let (firings, cut_off) = upcoming(&crate::testing::view(shoot), None, &week).unwrap();
            (firings.len(), cut_off.is_some())
        };
        // One firing is due already.
        assert_eq!(follow("* * * * *"), (1 + 50, true));
        assert_eq!(follow("0 * * * *"), (1 + 168, false));
    }
}
