//! Fills in what a Shoot leaves open.

use jiff::{Timestamp, tz::TimeZone};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::{
    resources::{
        full::gardener::{maintenance::TimeWindow, pool::Pool, shoot::ShootSpec},
        gardener::cloud_profile::{Classification, DEFAULT_RUNTIME, Offer, Release},
    },
    rules::{
        shoot::flags::{DEFAULT_PODS, DEFAULT_SERVICES},
        versions,
    },
};

/// What the defaults are chosen from.
pub struct Choices {
    /// The versions and images of the Shoot's CloudProfile.
    pub offer: Offer,
    /// The seed for a Shoot that names none. It is empty if none can take it.
    pub seed: String,
    pub now: Timestamp,
    /// Spreads the maintenance windows over the day.
    pub random: u8,
}

/// Completes a spec. `old` is the one that it replaces, and empty for a new Shoot.
///
/// What an update leaves out stays as it was, so that applying a file again changes no version and no seed.
pub fn fill_in(spec: &mut ShootSpec, old: &ShootSpec, choices: &Choices) {
    let has_pools = !spec.provider.workers.is_empty();
    spec.purpose.get_or_insert_with(|| "evaluation".into());
    spec.networking.services.get_or_insert_with(|| DEFAULT_SERVICES.into());
    let auto_update = spec.maintenance.auto_update.get_or_insert_default();
    auto_update.kubernetes_version.get_or_insert(true);
    if has_pools {
        auto_update.machine_image_version.get_or_insert(true);
        spec.networking.pods.get_or_insert_with(|| DEFAULT_PODS.into());
    }

    let default_window = old.maintenance.time_window.clone().unwrap_or_else(|| new_window(choices));
    let window = spec.maintenance.time_window.get_or_insert_default();
    fill_if_empty(&mut window.begin, &default_window.begin);
    fill_if_empty(&mut window.end, &default_window.end);

    fill_if_empty(&mut spec.seed_name, &old.seed_name);
    fill_if_empty(&mut spec.seed_name, &choices.seed);

    let releases = &choices.offer.kubernetes.versions;
    complete_version(&mut spec.kubernetes.version, &old.kubernetes.version, releases, choices.now);
    for pool in &mut spec.provider.workers {
        let old_pool = old.provider.workers.iter().find(|old| old.name == pool.name);
        fill_in_pool(pool, old_pool, choices);
    }
}

fn fill_in_pool(pool: &mut Pool, old: Option<&Pool>, choices: &Choices) {
    pool.max_surge.get_or_insert(IntOrString::Int(1));
    pool.max_unavailable.get_or_insert(IntOrString::Int(0));
    pool.cri.get_or_insert_default().name.get_or_insert_with(|| DEFAULT_RUNTIME.into());
    pool.machine.architecture.get_or_insert_with(|| "amd64".into());

    let offered = &choices.offer.machine_images;
    let old_image = old.map(|old| &old.machine.image);
    let image = &mut pool.machine.image;
    fill_if_empty(&mut image.name, old_image.map_or("", |old| &old.name));
    fill_if_empty(&mut image.name, offered.first().map_or("", |first| &first.name));
    let releases = offered.iter().find(|offered| offered.name == image.name).map_or(&[][..], |image| &image.versions);
    let old_version = old_image.filter(|old| old.name == image.name).map_or("", |old| &old.version);
    complete_version(&mut image.version, old_version, releases, choices.now);
}

fn fill_if_empty(field: &mut String, default: &str) {
    if field.is_empty() {
        default.clone_into(field);
    }
}

/// Turns no version, or one such as `1.34`, into a whole one: the old one if that fits, or else the newest.
fn complete_version(version: &mut String, old: &str, releases: &[Release], now: Timestamp) {
    if releases.iter().any(|release| release.version == *version) {
        return;
    }
    let fits = |whole: &str| {
        version.is_empty() || whole.strip_prefix(version.as_str()).is_some_and(|rest| rest.starts_with('.'))
    };
    let is_usable = |release: &&Release| {
        matches!(release.stage_at(now), Some(Classification::Supported | Classification::Deprecated))
    };
    let usable = releases.iter().filter(is_usable).map(|release| release.version.as_str());
    let newest = usable.filter(|whole| fits(whole)).max_by_key(|whole| versions::parse(whole));
    let kept = Some(old).filter(|old| !old.is_empty() && fits(old));
    if let Some(whole) = kept.or(newest) {
        whole.clone_into(version);
    }
}

/// A window of one hour that is not among the next two, so that a new Shoot is left in peace.
fn new_window(choices: &Choices) -> TimeWindow {
    let begin = choices.now.to_zoned(TimeZone::UTC).hour().unsigned_abs() + 3 + choices.random % 20;
    let time = |hour: u8| format!("{:02}0000+0000", hour % 24);
    TimeWindow { begin: time(begin), end: time(begin + 1) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn choices(newest: &str, random: u8) -> Choices {
        let releases =
            json!([{"version": "1.3.9"}, {"version": newest}, {"version": "1.40.0", "classification": "preview"}]);
        let offer =
            json!({"kubernetes": {"versions": releases}, "machineImages": [{"name": "os", "versions": releases}]});
        Choices {
            offer: from_value(offer).unwrap(),
            seed: format!("near-{random}"),
            now: Timestamp::UNIX_EPOCH,
            random,
        }
    }

    fn filled_in(file: &Value, old: &ShootSpec, choices: &Choices) -> ShootSpec {
        let mut spec = from_value(file.clone()).unwrap();
        fill_in(&mut spec, old, choices);
        spec
    }

    #[test]
    fn a_file_that_is_applied_again_keeps_what_it_was_given_the_first_time() {
        for (version, expected) in [("", "1.34.1"), ("1.34", "1.34.1"), ("1.3", "1.3.9"), ("1.2.3", "1.2.3")] {
            let provider = json!({"type": "a", "workers": [{"name": "pool", "maxSurge": 0}]});
            let file = json!({"region": "eu", "kubernetes": {"version": version}, "provider": provider});
            let created = filled_in(&file, &ShootSpec::default(), &choices("1.34.1", 0));
            assert_eq!([&created.kubernetes.version, &created.seed_name], [expected, "near-0"]);
            let pool = &created.provider.workers[0];
            assert_eq!([&pool.machine.image.name, &pool.machine.image.version], ["os", "1.34.1"]);
            assert_eq!(pool.max_surge, Some(IntOrString::Int(0)));
            assert_eq!(filled_in(&file, &created, &choices("1.34.2", 1)), created);
        }
    }
}
