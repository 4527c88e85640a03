//! A CloudProfile's status: the stage of life that each of its versions is in now.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::resources::{
    gardener::cloud_profile::{CloudProfile, Release},
    json,
};

/// `None` if the status is current.
pub fn status_patch(profile: &CloudProfile, now: Timestamp) -> Option<Value> {
    let versions = |releases: &[Release]| {
        let entry =
            |release: &Release| json!({"version": release.version, "classification": release.classification_at(now)});
        (!releases.is_empty()).then(|| releases.iter().map(entry).collect::<Value>())
    };
    let offer = &profile.spec;
    let images: Vec<Value> = offer
        .machine_images
        .iter()
        .map(|image| json!({"name": image.name, "versions": versions(&image.versions)}))
        .collect();
    let wanted = json::without_nulls(json!({
        "kubernetes": versions(&offer.kubernetes.versions).map(|versions| json!({"versions": versions})),
        "machineImages": (!images.is_empty()).then_some(images),
    }));
    let current =
        json!({"kubernetes": profile.status.get("kubernetes"), "machineImages": profile.status.get("machineImages")});
    json::merge_diff(&current, &wanted).map(|status| json!({"status": status}))
}

/// When a version next enters another stage.
pub fn next_change(profile: &CloudProfile, now: Timestamp) -> Option<Timestamp> {
    let offer = &profile.spec;
    (offer.machine_images.iter().flat_map(|image| &image.versions).chain(&offer.kubernetes.versions))
        .flat_map(|release| {
            release.lifecycle.iter().filter_map(|stage| stage.start_time).chain(release.expiration_date)
        })
        .filter(|time| *time >= now)
        .min()
}
