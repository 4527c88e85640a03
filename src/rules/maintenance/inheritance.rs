//! What a NamespacedCloudProfile has from its parent, where its status does not show that yet.
//!
//! The status lags while no controller merges the two. It must not force an update that the parent has called off.

use std::{collections::HashMap, ops::RangeInclusive, time::Duration};

use jiff::Timestamp;

use crate::{
    error::Result,
    resources::{
        View, full,
        gardener::cloud_profile::{Classification, Image, NamespacedCloudProfile, Offer, Release},
    },
    rules::profile_overlay::overlay,
};

/// Whether the parent has ever been merged in. Until then there are no inherited dates to correct.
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

/// Gives the child the status that controller `namespacedcloudprofile` would merge from this parent.
pub fn inherit(child: &mut NamespacedCloudProfile, parent: &Offer) -> Result<()> {
    let kind = &NamespacedCloudProfile::KIND;
    let merged = overlay(full::read(kind, &full::to_json(parent))?, full::read(kind, &full::to_json(&child.spec))?);
    let offer: Offer = full::read(kind, &full::to_json(&merged))?;
    child.status.cloud_profile_spec = Offer { seed_selector: parent.seed_selector.clone(), ..offer };
    Ok(())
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

    #[test]
    fn an_edit_of_the_parent_arrives_as_the_controller_would_merge_it() {
        let own = json!({
            "kubernetes": {"versions": [{"version": "1.1", "expirationDate": "2030-01-01T00:00:00Z"}, {"version": "1.0"}]},
            "machineTypes": [{"name": "own", "architecture": "arm64"}],
        });
        let parent = json!({"spec": {
            "kubernetes": {"versions": [{"version": "1.1", "classification": "deprecated"}]},
            "machineImages": [{"name": "new", "updateStrategy": "patch", "versions": [{"version": "2"}]}],
            "machineTypes": [{"name": "new"}],
        }});
        let mut child: NamespacedCloudProfile = view(json!({"spec": own, "status": {"cloudProfileSpec": own}}));
        inherit(&mut child, &view::<CloudProfile>(parent.clone()).spec).unwrap();
        let layer = |spec: &serde_json::Value| serde_json::from_value(spec.clone()).unwrap();
        let merged = full::to_json(&overlay(layer(&parent["spec"]), layer(&own)));
        let offer = child.status.cloud_profile_spec;
        assert_eq!(offer, view::<CloudProfile>(json!({"spec": merged})).spec);
        assert_eq!([offer.kubernetes.versions.len(), offer.machine_images.len(), offer.machine_types.len()], [1, 1, 2]);
    }

    #[test]
    fn the_start_of_its_deletion_does_not_put_a_profile_behind_its_spec() {
        for (generation, deleted, is_usable) in [(1, false, true), (2, false, false), (2, true, true), (3, true, false)]
        {
            let child: NamespacedCloudProfile = view(json!({
                "metadata": {"generation": generation, "deletionTimestamp": deleted.then_some("2026-01-01T00:00:00Z")},
                "status": {"observedGeneration": 1, "cloudProfileSpec": {"kubernetes": {"versions": [{"version": "1"}]}}},
            }));
            assert_eq!(child.into_offer().is_ok(), is_usable, "{generation} {deleted}");
        }
    }
}
