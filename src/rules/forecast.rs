//! What the rules of hibernation, maintenance and expiry will decide as time passes.

use std::{ops::RangeInclusive, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{
    garden::{
        project::stale::{self, Verdict},
        shoot_lifetime,
    },
    hibernation::{self, Action, Firing},
    maintenance::{self, Cause, Change, effects, schedule},
    policy::{ProjectPolicy, days, end_of},
};
use crate::{
    error::Result,
    resources::gardener::{Shoot, bindings::Quota, cloud_profile::Offer, project::Project},
};

/// From now until the end of the forecast.
pub type Period = RangeInclusive<Timestamp>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub time: Timestamp,
    pub what: What,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum What {
    Schedule(Firing),
    Upgrade(Box<Change>),
    /// With the target and why there is no version to go to.
    BlockedUpgrade(Box<(String, String)>),
    Expiry {
        lifetime_days: u32,
        is_overlong: bool,
    },
    ProjectDeletion {
        unused_since: Timestamp,
    },
}

/// The firings that change the Shoot's state. The second value is where it stopped early, if it did.
pub fn hibernations(
    shoot: &Shoot,
    deadline: Option<SignedDuration>,
    period: &Period,
) -> Result<(Vec<Event>, Option<Timestamp>)> {
    let (firings, cut_off) = hibernation::upcoming(shoot, deadline, period)?;
    let mut is_enabled = shoot.spec.hibernation.enabled;
    let changes = firings.into_iter().filter(|firing| {
        let enables = firing.action == Action::Hibernate;
        std::mem::replace(&mut is_enabled, enables) != enables
    });
    Ok((changes.map(|it| Event { time: it.time.max(*period.start()), what: What::Schedule(it) }).collect(), cut_off))
}

/// Each maintenance starts from the versions that the one before has left. `go_on` can end the work.
pub fn upgrades(shoot: &Shoot, offer: &Offer, period: &Period, go_on: &dyn Fn() -> Result<()>) -> Result<Vec<Event>> {
    let (mut shoot, mut events, now) = (std::borrow::Cow::Borrowed(shoot), Vec::<Event>::new(), *period.start());
    let mut next = if schedule::is_due(&shoot, now) { Some(now) } else { schedule::next_opening(&shoot, now) };
    while let Some(time) = next.filter(|time| period.contains(time)) {
        go_on()?;
        let plan = maintenance::plan_versions(&shoot, offer, time)?;
        // If this one changes nothing, neither will any other before the profile's next date.
        let quiet_until = if plan.changes.is_empty() { offer.next_date(time) } else { Some(time) };
        next = quiet_until.and_then(|date| schedule::next_opening(&shoot, date));
        if !plan.changes.is_empty() {
            plan.set_versions(shoot.to_mut());
        }
        events.extend(plan.changes.into_iter().map(|change| Event { time, what: What::Upgrade(change.into()) }));
        for what in plan.failures.into_iter().map(|failure| What::BlockedUpgrade(failure.into())) {
            if events.iter().all(|earlier| earlier.what != what) {
                events.push(Event { time, what });
            }
        }
    }
    Ok(events)
}

pub fn expiry(shoot: &Shoot, quotas: &[Arc<Quota>], period: &Period) -> Result<Option<Event>> {
    let Some(date) = shoot_lifetime::expiry(shoot, quotas)?.filter(|date| date <= period.end()) else {
        return Ok(None);
    };
    let lifetime = quotas.iter().filter_map(|quota| quota.spec.cluster_lifetime_days).min();
    let (lifetime_days, now) = (lifetime.and_then(|it| it.try_into().ok()).unwrap_or_default(), *period.start());
    let what = What::Expiry { lifetime_days, is_overlong: date > end_of(now, days(lifetime_days)) };
    Ok(Some(Event { time: date.max(now), what }))
}

/// For a Project that nothing uses, and that stays so.
pub fn project_deletion(project: &Project, policy: &ProjectPolicy, period: &Period) -> Option<Event> {
    let (mut marked, now) = (project.clone(), *period.start());
    let last_sign_of_life = project.metadata.creation_timestamp.max(project.status.last_activity_timestamp)?;
    let checked = end_of(last_sign_of_life, days(policy.minimum_lifetime_days)).max(now);
    let Verdict::Stale { since, .. } = stale::judge(project, None, policy, checked) else { return None };
    marked.status.stale_since_timestamp = Some(since);
    let announced = end_of(since, days(policy.stale_grace_period_days)).max(checked);
    let Verdict::Stale { delete_at, .. } = stale::judge(&marked, None, policy, announced) else { return None };
    let time = delete_at?.max(announced);
    period.contains(&time).then_some(Event { time, what: What::ProjectDeletion { unused_since: since } })
}

impl What {
    /// As the API names it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Schedule(firing) if firing.action == Action::Hibernate => "HIBERNATE",
            Self::Schedule(_) => "WAKE",
            Self::Upgrade(change) if change.cause == Cause::AutoUpdate => "AUTO_UPGRADE",
            Self::Upgrade(_) => "FORCED_UPGRADE",
            Self::BlockedUpgrade(_) => "BLOCKED_UPGRADE",
            Self::Expiry { .. } => "SHOOT_EXPIRY",
            Self::ProjectDeletion { .. } => "PROJECT_DELETION",
        }
    }

    pub fn cause(&self, shoot: Option<&Shoot>) -> String {
        match self {
            Self::Schedule(Firing { action, schedule, .. }) => {
                let schedule =
                    shoot.and_then(|it| it.spec.hibernation.schedules.get(*schedule)).cloned().unwrap_or_default();
                let cron = if *action == Action::Hibernate { schedule.start } else { schedule.end };
                let zone = if schedule.location.is_empty() { "UTC" } else { &schedule.location };
                format!("Its schedule says {:.100} in {zone}.", cron.unwrap_or_default())
            }
            Self::Upgrade(change) => format!("Updates {}.", change.with_cause()),
            Self::BlockedUpgrade(failure) => effects::describe_failure(failure),
            Self::Expiry { lifetime_days, is_overlong: false } => {
                format!("Its Quota gives it a lifetime of {lifetime_days} day(s).")
            }
            Self::Expiry { lifetime_days, is_overlong: true } => {
                format!("Its lifetime was extended by more than the {lifetime_days} day(s) that its Quota allows.")
            }
            Self::ProjectDeletion { unused_since } => format!("The Project counts as stale from {unused_since}."),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        resources::gardener::cloud_profile::CloudProfile,
        testing::{seeded, view},
    };

    fn hour(count: i64) -> Timestamp {
        Timestamp::from_second(1_774_000_800 + count * 3600).unwrap()
    }

    proptest! {
        #![proptest_config(seeded())]

        /// The period holds Europe's change to summer time.
        #[test]
        fn the_forecast_is_what_hourly_decisions_come_to(start in 0..24, end in 0..24, day in 0..7, asleep: bool) {
            let schedule = json!({"start": format!("0 {start} * * *"), "end": format!("0 {end} * * {day},3"), "location": "Europe/Berlin"});
            let mut shoot: Shoot = view(json!({"spec": {"hibernation": {"enabled": asleep, "schedules": [schedule]}}}));
            shoot.status.last_hibernation_trigger_time = Some(hour(-1));
            let deadline = Some(SignedDuration::from_hours(2));
            let (forecast, _) = hibernations(&shoot, deadline, &(hour(0)..=hour(240))).unwrap();
            let mut acted = Vec::new();
            for now in (0..=240).map(hour) {
                let Some(action) = hibernation::decide(&shoot, deadline, None, now).unwrap().verdict.action() else { continue };
                shoot.status.last_hibernation_trigger_time = Some(now);
                let enables = action == Action::Hibernate;
                acted.extend((std::mem::replace(&mut shoot.spec.hibernation.enabled, enables) != enables).then_some(now));
            }
            prop_assert_eq!(forecast.iter().map(|event| event.time).collect::<Vec<_>>(), acted);
        }

        #[test]
        fn skipping_quiet_windows_misses_no_upgrade(expiries in prop::collection::vec(prop::option::of(-30..300_i64), 4), auto: bool) {
            let versions: Vec<_> = (["1.30.1", "1.30.2", "1.31.1", "1.32.1"].iter().zip(expiries))
                .map(|(version, expiry)| json!({"version": version, "expirationDate": expiry.map(hour)}))
                .collect();
            let offer = view::<CloudProfile>(json!({"spec": {"kubernetes": {"versions": versions}}})).spec;
            let window = json!({"begin": "120000+0000", "end": "130000+0000"});
            let maintenance = json!({"timeWindow": window, "autoUpdate": {"kubernetesVersion": auto}});
            let mut shoot: Shoot = view(json!({"spec": {"kubernetes": {"version": "1.30.1"}, "maintenance": maintenance}}));
            let mut forecast = upgrades(&shoot, &offer, &(hour(0)..=hour(330)), &|| Ok(())).unwrap();
            forecast.retain(|event| matches!(event.what, What::Upgrade(_)));
            let mut acted = Vec::new();
            for time in (0..=330).map(hour).filter(|now| now.as_second() % 86_400 == 12 * 3600) {
                let plan = maintenance::plan_versions(&shoot, &offer, time).unwrap();
                plan.set_versions(&mut shoot);
                acted.extend(plan.changes.into_iter().map(|change| Event { time, what: What::Upgrade(change.into()) }));
            }
            prop_assert_eq!(forecast, acted);
        }
    }
}
