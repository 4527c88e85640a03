//! Keeps a NamespacedCloudProfile from forcing an update that its parent has called off.
//!
//! Only Gardener's manager merges the two, so after a hand-over the merged dates grow old.

use std::{collections::HashMap, ops::RangeInclusive, time::Duration};

use jiff::Timestamp;

use crate::resources::gardener::cloud_profile::{Classification, Image, NamespacedCloudProfile, Offer, Release};

/// Whether Gardener's manager has ever merged the parent in. Until then there are no inherited dates to correct.
pub fn has_inherited(child: &NamespacedCloudProfile) -> bool {
    child.status.observed_generation.is_some()
}

/// Gives each inherited version that has expired in the merged profile the parent's dates.
pub fn follow_postponements(child: &mut NamespacedCloudProfile, parent: &Offer, now: Timestamp) {
    follow_postponements_during(child, parent, &(now..=now));
}

/// Does the same for each version that expires during `period`, as of the moment in which it does.
pub fn follow_postponements_during(
    child: &mut NamespacedCloudProfile,
    parent: &Offer,
    period: &RangeInclusive<Timestamp>,
) {
    let has_expired = |release: &Release, time| release.stage_at(time) == Some(Classification::Expired);
    for_each_list(child, parent, &|merged, own, inherited| {
        let own = by_version(own);
        let inherited = by_version(inherited);
        for release in merged.iter_mut().filter(|release| !own.contains_key(release.version.as_str())) {
            let Some(parents) = inherited.get(release.version.as_str()) else { continue };
            let after_dates = release.dates().filter_map(|date| date.checked_add(Duration::from_secs(1)).ok());
            let moments = after_dates.filter(|time| period.contains(time)).chain([*period.start()]);
            let expiry = moments.filter(|time| has_expired(release, *time)).min();
            if expiry.is_some_and(|time| !has_expired(parents, time)) {
                release.clone_from(parents);
            }
        }
    });
}

/// Gives the child the versions that Gardener's manager would merge from this parent.
pub fn inherit(child: &mut NamespacedCloudProfile, parent: &Offer) {
    for_each_list(child, parent, &|merged, own, inherited| {
        let own = by_version(own);
        let is_own = |release: &Release| own.contains_key(release.version.as_str());
        merged.retain(is_own);
        merged.extend(inherited.iter().filter(|release| !is_own(release)).cloned());
    });
}

fn by_version(releases: &[Release]) -> HashMap<&str, &Release> {
    releases.iter().map(|release| (release.version.as_str(), release)).collect()
}

/// Changes a merged list of versions, given the child's own and the parent's.
type ListChange<'a> = dyn Fn(&mut Vec<Release>, &[Release], &[Release]) + 'a;

/// Applies `change` to the versions of Kubernetes, and to those of each image.
fn for_each_list(child: &mut NamespacedCloudProfile, parent: &Offer, change: &ListChange<'_>) {
    fn versions<'a>(images: &'a [Image], name: &str) -> &'a [Release] {
        images.iter().find(|image| image.name == name).map_or(&[], |image| &image.versions)
    }
    let own = &child.spec;
    let merged = &mut child.status.cloud_profile_spec;
    change(&mut merged.kubernetes.versions, &own.kubernetes.versions, &parent.kubernetes.versions);
    for Image { name, versions: releases, .. } in &mut merged.machine_images {
        change(releases, versions(&own.machine_images, name), versions(&parent.machine_images, name));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::gardener::cloud_profile::CloudProfile, testing::view};

    #[test]
    fn a_date_of_the_parent_can_call_an_expiry_off_but_never_bring_one_on() {
        let offer = |year: Option<u16>| {
            let versions = Vec::from_iter(
                year.map(|year| json!({"version": "1.1", "expirationDate": format!("{year}-01-01T00:00:00Z")})),
            );
            json!({"kubernetes": {"versions": versions}, "machineImages": [{"name": "os", "versions": versions}]})
        };
        let now = "2026-06-01T00:00:00Z".parse().unwrap();
        for (own, merged, inherited, expected) in [
            (None, 2020, Some(2030), "supported"),
            (Some(2020), 2020, Some(2030), "expired"),
            (None, 2020, None, "expired"),
            (None, 2030, Some(2020), "supported"),
        ] {
            let mut child = view(json!({"spec": offer(own), "status": {"cloudProfileSpec": offer(Some(merged))}}));
            follow_postponements(&mut child, &view::<CloudProfile>(json!({"spec": offer(inherited)})).spec, now);
            let merged = child.status.cloud_profile_spec;
            for release in [&merged.kubernetes.versions[0], &merged.machine_images[0].versions[0]] {
                assert_eq!(release.classification_at(now), expected, "{own:?} {inherited:?}");
            }
        }
    }
}
