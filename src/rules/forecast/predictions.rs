//! Foresees events by calling the rules that will later act, with times that lie ahead.

use std::{borrow::Cow, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::events::{EventDetail, ForecastEvent, Period};
use crate::{
    error::Result,
    resources::{
        gardener::{Shoot, bindings::Quota, project::Project},
        kubermatic::{Cluster, VersionSettings},
    },
    rules::{
        garden::{
            project_stale::{self, Staleness},
            shoot_quota,
        },
        hibernation,
        kubermatic::updates,
        maintenance::{self, BlockedUpdate, Catalog, Target, schedule},
        policy::{ProjectPolicy, days, end_of},
    },
};

/// The firings that change the Shoot's state. The second value is where it stopped early, if it did.
pub fn hibernations(
    shoot: &Shoot,
    deadline: Option<SignedDuration>,
    period: &Period,
) -> Result<(Vec<ForecastEvent>, Option<Timestamp>)> {
    let (firings, cut_off) = hibernation::upcoming(shoot, deadline, period)?;
    let mut is_enabled = shoot.spec.hibernation.enabled;
    let mut events = Vec::new();
    for firing in firings {
        if firing.action.hibernates() != is_enabled {
            is_enabled = firing.action.hibernates();
            events
                .push(ForecastEvent { time: firing.time.max(*period.start()), detail: EventDetail::Schedule(firing) });
        }
    }
    Ok((events, cut_off))
}

/// The updates of each maintenance, which starts from the versions that the one before has left.
///
/// `spend` is told what each will cost, in versions and terms to check, and its error ends the work.
pub fn upgrades(
    shoot: &Shoot,
    catalog: &Catalog,
    period: &Period,
    spend: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<Vec<ForecastEvent>> {
    let now = *period.start();
    let mut shoot = Cow::Borrowed(shoot);
    let mut events: Vec<ForecastEvent> = Vec::new();
    let mut next = if schedule::is_due(&shoot, now) { Some(now) } else { schedule::next_opening(&shoot, now) };
    while let Some(time) = next.filter(|time| period.contains(time)) {
        spend((shoot.spec.provider.workers.len() + 1).saturating_mul(catalog.size() + events.len()))?;
        if time > now && is_in_passing_state(&shoot) {
            settle(shoot.to_mut());
        }
        let plan = maintenance::plan_versions(&shoot, catalog, time)?;
        // If this one changes nothing, neither will any other before the profile's next date.
        let is_quiet = plan.changes.is_empty() && (time > now || !is_in_passing_state(&shoot));
        let quiet_until = if is_quiet { catalog.offer.next_date(time) } else { Some(time) };
        next = quiet_until.and_then(|date| schedule::next_opening(&shoot, date));
        if !plan.changes.is_empty() {
            plan.set_versions(shoot.to_mut());
        }
        for change in plan.changes {
            events.push(ForecastEvent { time, detail: EventDetail::Upgrade(change.into()) });
        }
        for blocked in plan.blocked {
            let detail = EventDetail::BlockedUpgrade(blocked.into());
            if events.iter().all(|earlier| earlier.detail != detail) {
                events.push(ForecastEvent { time, detail });
            }
        }
    }
    Ok(events)
}

/// The automatic updates of a KKP Cluster. KKP has no window for them, so all are due now.
pub fn cluster_upgrades(cluster: &Cluster, settings: &VersionSettings, now: Timestamp) -> Vec<ForecastEvent> {
    let (updates, problem) = updates::automatic(cluster, settings);
    let updates = updates.into_iter().map(|update| EventDetail::ClusterUpgrade(update.into()));
    let blocked = problem.map(|message| BlockedUpdate { target: Target::ControlPlane, message });
    let details = updates.chain(blocked.map(|blocked| EventDetail::BlockedUpgrade(blocked.into())));
    details.map(|detail| ForecastEvent { time: now, detail }).collect()
}

fn is_in_passing_state(shoot: &Shoot) -> bool {
    shoot.is_migrating() || !shoot.status.pools_updating_in_place.is_empty()
}

/// Ends a move and the automatic updates in place. They hold up a maintenance now, but not one in a later window.
fn settle(shoot: &mut Shoot) {
    if shoot.is_migrating() {
        shoot.status.seed_name.clone_from(&shoot.spec.seed_name);
        shoot.status.last_operation = None;
    }
    let manual = shoot.spec.provider.workers.iter().filter(|pool| pool.update_strategy == "ManualInPlaceUpdate");
    let waiting = manual.filter(|pool| shoot.status.pools_updating_in_place.contains(&pool.name));
    shoot.status.pools_updating_in_place = waiting.map(|pool| pool.name.clone()).collect();
}

/// The deletion of a Shoot at the end of the lifetime that its Quotas give it.
pub fn expiry(shoot: &Shoot, quotas: &[Arc<Quota>], period: &Period) -> Result<Option<ForecastEvent>> {
    let Some(date) = shoot_quota::expiry(shoot, quotas)?.filter(|date| date <= period.end()) else {
        return Ok(None);
    };
    let now = *period.start();
    let shortest = quotas.iter().filter_map(|quota| quota.spec.cluster_lifetime_days).min();
    let lifetime_days = shortest.and_then(|days| days.try_into().ok()).unwrap_or_default();
    let detail = EventDetail::Expiry { lifetime_days, is_overlong: date > end_of(now, days(lifetime_days)) };
    Ok(Some(ForecastEvent { time: date.max(now), detail }))
}

/// The deletion of a Project that nothing uses, and that stays so.
pub fn project_deletion(project: &Project, policy: &ProjectPolicy, period: &Period) -> Option<ForecastEvent> {
    let last_sign_of_life = project.metadata.creation_timestamp.max(project.status.last_activity_timestamp)?;
    let checked = end_of(last_sign_of_life, days(policy.minimum_lifetime_days)).max(*period.start());
    let Staleness::Stale { since, .. } = project_stale::judge(project, None, policy, checked) else { return None };
    let mut marked = project.clone();
    marked.status.stale_since_timestamp = Some(since);
    let announced = end_of(since, days(policy.stale_grace_period_days)).max(checked);
    let Staleness::Stale { delete_at, .. } = project_stale::judge(&marked, None, policy, announced) else {
        return None;
    };
    let time = delete_at?.max(announced);
    let detail = EventDetail::ProjectDeletion { unused_since: since };
    period.contains(&time).then_some(ForecastEvent { time, detail })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        resources::gardener::cloud_profile::CloudProfile,
        rules::forecast::EventKind,
        testing::{seeded, view},
    };

    fn hour(count: i64) -> Timestamp {
        Timestamp::from_second(1_774_000_800 + count * 3600).unwrap()
    }

    #[test]
    fn a_lasting_refusal_blocks_an_upgrade_once_and_a_passing_one_not_at_all() {
        let foresee = |constraint: &str, status: serde_json::Value| {
            let versions = json!([{"version": "1.34.3"}, {"version": "1.33.5", "expirationDate": hour(48)}]);
            let image =
                json!({"name": "os", "versions": [{"version": "1.0.0", "kubeletVersionConstraint": constraint}]});
            let offer = json!({"kubernetes": {"versions": versions}, "machineTypes": [{"name": "m"}], "machineImages": [image]});
            let catalog = Catalog::new(view::<CloudProfile>(json!({"spec": offer})).spec).unwrap();
            let pool = json!({"name": "a", "machine": {"type": "m", "image": {"name": "os", "version": "1.0.0"}}});
            let spec = json!({
                "seedName": "eu", "kubernetes": {"version": "1.33.5"}, "provider": {"workers": [pool]},
                "maintenance": {"timeWindow": {"begin": "120000+0000", "end": "130000+0000"}},
            });
            let shoot = view(json!({"spec": spec, "status": status}));
            let events = upgrades(&shoot, &catalog, &(hour(0)..=hour(240)), &mut |_| Ok(())).unwrap();
            events.iter().map(|event| event.detail.kind()).collect::<Vec<_>>()
        };
        assert_eq!(foresee("< 1.34", json!({})), [EventKind::BlockedUpgrade]);
        for passing in [
            json!({"lastOperation": {"type": "Restore", "state": "Processing"}}),
            json!({"inPlaceUpdates": {"pendingWorkerUpdates": {"autoInPlaceUpdate": ["a"]}}}),
        ] {
            assert_eq!(foresee("< 1.40", passing), [EventKind::ForcedUpgrade]);
        }
    }

    proptest! { #![proptest_config(seeded())] /// The period holds Europe's change to summer time.
        #[test]
        fn the_forecast_is_what_hourly_decisions_come_to(start in 0..24, end in 0..24, day in 0..7, asleep: bool) {
            let start = format!("0 {start} * * *");
            let schedule = json!({"start": start, "end": format!("0 {end} * * {day},3"), "location": "Europe/Berlin"});
            let mut shoot: Shoot = view(json!({"spec": {"hibernation": {"enabled": asleep, "schedules": [schedule]}}}));
            shoot.status.last_hibernation_trigger_time = Some(hour(-1));
            let deadline = Some(SignedDuration::from_hours(2));
            let (forecast, _) = hibernations(&shoot, deadline, &(hour(0)..=hour(240))).unwrap();
            let mut acted = Vec::new();
            for now in (0..=240).map(hour) {
                let decision = hibernation::decide(&shoot, deadline, None, now).unwrap();
                let Some(action) = decision.state.action() else { continue };
                shoot.status.last_hibernation_trigger_time = Some(now);
                acted.extend((shoot.spec.hibernation.enabled != action.hibernates()).then_some(now));
                shoot.spec.hibernation.enabled = action.hibernates();
            }
            prop_assert_eq!(forecast.iter().map(|event| event.time).collect::<Vec<_>>(), acted);
        }

        #[test]
        fn skipping_quiet_windows_misses_no_upgrade(
            expiries in prop::collection::vec(prop::option::of(-30..300_i64), 4),
            auto: bool,
        ) {
            let versions: Vec<_> = (["1.30.1", "1.30.2", "1.31.1", "1.32.1"].iter().zip(expiries))
                .map(|(version, expiry)| json!({"version": version, "expirationDate": expiry.map(hour)}))
                .collect();
            let offer = view::<CloudProfile>(json!({"spec": {"kubernetes": {"versions": versions}}})).spec;
            let window = json!({"begin": "120000+0000", "end": "130000+0000"});
            let maintenance = json!({"timeWindow": window, "autoUpdate": {"kubernetesVersion": auto}});
            let spec = json!({"kubernetes": {"version": "1.30.1"}, "maintenance": maintenance});
            let mut shoot: Shoot = view(json!({"spec": spec}));
            let mut forecast = upgrades(&shoot, &Catalog::new(offer.clone()).unwrap(), &(hour(0)..=hour(330)), &mut |_| Ok(())).unwrap();
            forecast.retain(|event| matches!(event.detail, EventDetail::Upgrade(_)));
            let mut acted = Vec::new();
            for time in (0..=330).map(hour).filter(|now| now.as_second() % 86_400 == 12 * 3600) {
                let plan = maintenance::plan_versions(&shoot, &Catalog::new(offer.clone()).unwrap(), time).unwrap();
                plan.set_versions(&mut shoot);
                let details = plan.changes.into_iter().map(|change| EventDetail::Upgrade(change.into()));
                acted.extend(details.map(|detail| ForecastEvent { time, detail }));
            }
            prop_assert_eq!(forecast, acted);
        }
    }
}
