//! A CloudProfile's status: the stage of life that each of its versions is in now.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::resources::{
    full,
    gardener::cloud_profile::{CloudProfile, Image, Release},
    json,
};

/// The members of the status that this controller writes. Any other stays as it is.
const OWN_MEMBERS: [&str; 2] = ["kubernetes", "machineImages"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status<'a> {
    kubernetes: Option<KubernetesStatus<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    machine_images: Vec<ImageStatus<'a>>,
}

#[derive(Serialize)]
struct KubernetesStatus<'a> {
    versions: Vec<VersionStatus<'a>>,
}

#[derive(Serialize)]
struct ImageStatus<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    versions: Vec<VersionStatus<'a>>,
}

#[derive(Serialize)]
struct VersionStatus<'a> {
    version: &'a str,
    classification: &'a str,
}

/// The merge patch that brings the profile's status up to date, or `None` if it is.
pub fn status_patch(profile: &CloudProfile, now: Timestamp) -> Option<Value> {
    let versions = classify(&profile.spec.kubernetes.versions, now);
    let wanted = Status {
        kubernetes: (!versions.is_empty()).then_some(KubernetesStatus { versions }),
        machine_images: profile.spec.machine_images.iter().map(|image| image_status(image, now)).collect(),
    };
    let mut current = profile.status.clone();
    current.retain(|name, _| OWN_MEMBERS.contains(&name.as_str()));
    let difference = json::merge_diff(&current.into(), &full::to_json(&wanted))?;
    Some(json!({"status": difference}))
}

fn image_status(image: &Image, now: Timestamp) -> ImageStatus<'_> {
    ImageStatus { name: &image.name, versions: classify(&image.versions, now) }
}

fn classify(releases: &[Release], now: Timestamp) -> Vec<VersionStatus<'_>> {
    releases
        .iter()
        .map(|release| VersionStatus { version: &release.version, classification: release.classification_at(now) })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::view;

    #[test]
    fn the_status_follows_the_dates_and_keeps_what_others_wrote() {
        let now: Timestamp = "2026-06-01T00:00:00Z".parse().unwrap();
        let versions = json!([{"version": "1.2.0"}, {"version": "1.1.0", "expirationDate": "2026-01-01T00:00:00Z"}]);
        let profile = json!({
            "spec": {"kubernetes": {"versions": versions}},
            "status": {"machineImages": [{"name": "withdrawn"}], "other": 1},
        });
        let patched = json::merged(profile.clone(), &status_patch(&view(profile), now).unwrap());
        let versions = json!([
            {"version": "1.2.0", "classification": "supported"},
            {"version": "1.1.0", "classification": "expired"},
        ]);
        assert_eq!(patched["status"], json!({"kubernetes": {"versions": versions}, "other": 1}));
        assert_eq!(status_patch(&view(patched), now), None);
    }
}
