//! Keeps a NamespacedCloudProfile from forcing an update that its parent has called off.
//!
//! Only Gardener's manager merges the two, so after a hand-over the merged dates grow old.

use std::{ops::RangeInclusive, time::Duration};

use jiff::Timestamp;

use crate::resources::gardener::cloud_profile::{Classification, Image, NamespacedCloudProfile, Offer, Release};

/// Whether Gardener's manager has ever merged the parent in. Until then there are no inherited dates to correct.
pub fn has_inherited(child: &NamespacedCloudProfile) -> bool {
    child.status.observed_generation.is_some()
}

/// Gives each inherited version that has expired in the merged profile the parent's dates.
pub fn follow_postponements(child: &mut NamespacedCloudProfile, parent: &Offer, now: Timestamp) {
    let has_expired = |release: &Release| release.stage_at(now) == Some(Classification::Expired);
    for_each_list(child, parent, &|merged, own, inherited| {
        for release in merged.iter_mut().filter(|release| has_expired(release)) {
            let is_same = |other: &&Release| other.version == release.version;
            let is_own = own.iter().any(|other| is_same(&other));
            if let Some(postponed) = inherited.iter().find(is_same).filter(|it| !is_own && !has_expired(it)) {
                release.clone_from(postponed);
            }
        }
    });
}

/// Does the same at the start of `period`, and as each of the merged dates in it passes.
pub fn follow_postponements_during(
    child: &mut NamespacedCloudProfile,
    parent: &Offer,
    period: &RangeInclusive<Timestamp>,
) {
    let mut next = Some(*period.start());
    while let Some(time) = next.filter(|time| period.contains(time)) {
        follow_postponements(child, parent, time);
        let next_date = child.status.cloud_profile_spec.next_date(time);
        next = next_date.and_then(|date| date.checked_add(Duration::from_secs(1)).ok());
    }
}

/// Gives the child the versions that Gardener's manager would merge from this parent.
pub fn inherit(child: &mut NamespacedCloudProfile, parent: &Offer) {
    for_each_list(child, parent, &|merged, own, inherited| {
        let is_own = |release: &Release| own.iter().any(|other| other.version == release.version);
        merged.retain(is_own);
        merged.extend(inherited.iter().filter(|release| !is_own(release)).cloned());
    });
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
