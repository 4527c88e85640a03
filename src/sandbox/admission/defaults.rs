//! Fills in what a Shoot leaves open, and chooses its seed.

use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use crate::{
    resources::{
        gardener::cloud_profile::{DEFAULT_RUNTIME, Offer, Release},
        json,
    },
    rules::{
        shoot::flags::{DEFAULT_PODS, DEFAULT_SERVICES},
        versions,
    },
};

pub struct Landscape {
    pub offer: Offer,
    /// By name.
    pub seeds: Vec<Value>,
    pub now: Timestamp,
    pub random: u8,
}

/// What an update leaves out stays as it was, so that applying a file again changes no version and no seed.
pub fn applied(shoot: Value, old: Option<&Value>, landscape: &Landscape) -> Value {
    let Some(spec) = json::member(&shoot, "/spec").cloned().map(json::without_nulls) else { return shoot };
    let earlier = |pointer: &str| json::member(old?, &format!("/spec{pointer}")).cloned();
    let given = |pointer: &str| json::text(&spec, pointer);
    let seed = Some(given("/seedName")).filter(|name| !name.is_empty()).map(Value::from);
    let old_pools = old.map(|old| json::items(old, "/spec/provider/workers")).unwrap_or_default();
    let pools: Vec<Value> =
        json::items(&spec, "/provider/workers").iter().map(|it| pool(it, old_pools, landscape)).collect();
    let has_pools = !pools.is_empty();

    let open = json!({
        "purpose": "evaluation",
        "networking": {"services": DEFAULT_SERVICES, "pods": has_pools.then_some(DEFAULT_PODS)},
        "maintenance": {
            "timeWindow": earlier("/maintenance/timeWindow").unwrap_or_else(|| window(landscape)),
            "autoUpdate": {"kubernetesVersion": true, "machineImageVersion": has_pools.then_some(true)},
        },
    });
    let releases = &landscape.offer.kubernetes.versions;
    let decided = json!({
        "seedName": seed.or_else(|| earlier("/seedName")).or_else(|| choose_seed(&spec, &landscape.seeds)),
        "kubernetes": {"version": complete(given("/kubernetes/version"), earlier("/kubernetes/version"), releases, landscape.now)},
        "provider": {"workers": has_pools.then_some(pools)},
    });
    let spec = json::merged(json::merged(json::without_nulls(open), &spec), &json::without_nulls(decided));
    json::with(shoot, "spec", spec)
}

fn pool(pool: &Value, old_pools: &[Value], Landscape { offer, now, .. }: &Landscape) -> Value {
    let old = old_pools.iter().find(|old| old.get("name") == pool.get("name")).unwrap_or(&Value::Null);
    let [name, old_name] = [pool, old].map(|it| json::text(it, "/machine/image/name"));
    let first = offer.machine_images.first().map_or("", |image| &image.name);
    let name = [name, old_name, first].into_iter().find(|name| !name.is_empty());
    let releases =
        offer.machine_images.iter().find(|image| Some(&*image.name) == name).map_or(&[][..], |it| &it.versions);
    let earlier = json::member(old, "/machine/image/version").filter(|_| name == Some(old_name)).cloned();
    let version = complete(json::text(pool, "/machine/image/version"), earlier, releases, *now);
    let open = json!({"maxSurge": 1, "maxUnavailable": 0, "cri": {"name": DEFAULT_RUNTIME}, "machine": {"architecture": "amd64"}});
    json::merged(
        json::merged(open, pool),
        &json::without_nulls(json!({"machine": {"image": {"name": name, "version": version}}})),
    )
}

/// The whole version for none, or for one such as `1.34`. `None` leaves it as it was given.
fn complete(given: &str, earlier: Option<Value>, releases: &[Release], now: Timestamp) -> Option<Value> {
    if releases.iter().any(|release| release.version == given) {
        return None;
    }
    let fits =
        |version: &str| given.is_empty() || version.strip_prefix(given).is_some_and(|rest| rest.starts_with('.'));
    let usable = releases
        .iter()
        .filter(|it| fits(&it.version) && ["supported", "deprecated"].contains(&it.classification_at(now)));
    let newest = usable.max_by_key(|release| versions::parse(&release.version)).map(|release| json!(release.version));
    earlier.filter(|earlier| fits(json::text(earlier, ""))).or(newest)
}

/// One hour, and not the next two, so that a new Shoot is left in peace.
fn window(Landscape { now, random, .. }: &Landscape) -> Value {
    let begin = now.to_zoned(TimeZone::UTC).hour().unsigned_abs() + 3 + random % 20;
    let [begin, end] = [begin, begin + 1].map(|hour| format!("{:02}0000+0000", hour % 24));
    json!({"begin": begin, "end": end})
}

/// The first that is visible and has the Shoot's provider and region.
fn choose_seed(spec: &Value, seeds: &[Value]) -> Option<Value> {
    let fits = |seed: &&Value| {
        !json::is_deleting(seed)
            && seed.pointer("/spec/settings/scheduling/visible") != Some(&Value::Bool(false))
            && seed.pointer("/spec/provider/type") == spec.pointer("/provider/type")
            && seed.pointer("/spec/provider/region") == spec.get("region")
    };
    seeds.iter().find(fits)?.pointer("/metadata/name").cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn landscape(newest: &str, random: u8) -> Landscape {
        let releases =
            json!([{"version": "1.3.9"}, {"version": newest}, {"version": "1.40.0", "classification": "preview"}]);
        let offer =
            json!({"kubernetes": {"versions": releases}, "machineImages": [{"name": "os", "versions": releases}]});
        let seed = |name: &str, region: &str| json!({"metadata": {"name": name}, "spec": {"provider": {"type": "a", "region": region}}});
        let seeds = vec![seed("far", "us"), seed(&format!("near-{random}"), "eu")];
        Landscape { offer: serde_json::from_value(offer).unwrap(), seeds, now: Timestamp::UNIX_EPOCH, random }
    }

    #[test]
    fn a_file_that_is_applied_again_keeps_what_it_was_given_the_first_time() {
        for (version, expected) in
            [(None, "1.34.1"), (Some("1.34"), "1.34.1"), (Some("1.3"), "1.3.9"), (Some("1.2.3"), "1.2.3")]
        {
            let provider = json!({"type": "a", "workers": [{"name": "pool", "maxSurge": 0}]});
            let file = json!({"spec": {"region": "eu", "kubernetes": {"version": version}, "provider": provider}});
            let created = applied(file.clone(), None, &landscape("1.34.1", 0));
            let (spec, pool) = (&created["spec"], &created["spec"]["provider"]["workers"][0]);
            assert_eq!([&spec["kubernetes"]["version"], &spec["seedName"]], [expected, "near-0"]);
            assert_eq!(
                (&pool["machine"]["image"], &pool["maxSurge"]),
                (&json!({"name": "os", "version": "1.34.1"}), &json!(0))
            );
            assert_eq!(applied(file, Some(&created), &landscape("1.34.2", 1)), created);
        }
    }
}
