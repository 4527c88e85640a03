//! Lays what a NamespacedCloudProfile adds over the spec of its parent.
//!
//! A profile names architectures in one of two forms: in fields of their own, or as a capability if it defines
//! `machineCapabilities`. The result has the parent's form, and always the fields too.

use std::collections::{BTreeSet, HashMap};

use crate::resources::full::gardener::profile_layers::{Capabilities, Image, Layer, MachineType, Release};

const ARCHITECTURE: &str = "architecture";
const DEFAULT_ARCHITECTURE: &str = "amd64";

/// What a NamespacedCloudProfile offers, whose spec is `own`.
pub fn overlay(parent: Layer, mut own: Layer) -> Layer {
    let mut merged = parent;
    let definition = merged.machine_capabilities.iter().find(|it| it.name == ARCHITECTURE);
    let defined = definition.map(|it| it.values.clone()).unwrap_or_default();
    if merged.machine_capabilities.is_empty() {
        move_architectures_into_fields(&mut own);
    } else {
        copy_architectures_into_capabilities(&mut own, &defined);
    }

    // A project can move the expiry of a version of Kubernetes, but cannot add one.
    let own_versions: HashMap<_, _> = own.kubernetes.versions.iter().map(|it| (&it.version, it)).collect();
    for release in &mut merged.kubernetes.versions {
        if let Some(own) = own_versions.get(&release.version) {
            release.expiration_date.clone_from(&own.expiration_date);
        }
    }
    extend(&mut merged.machine_images, own.machine_images, |it| &it.name, overlay_image);
    extend(&mut merged.machine_types, own.machine_types, |it| &it.name, |inherited, own| *inherited = own);
    extend(&mut merged.volume_types, own.volume_types, |it| &it.name, |inherited, own| *inherited = own);
    if let Some(bundle) = own.ca_bundle {
        merged.ca_bundle.get_or_insert_default().push_str(&bundle);
    }
    if let Some(own) = own.limits {
        let limits = merged.limits.get_or_insert_default();
        limits.max_nodes_total = own.max_nodes_total.filter(|limit| *limit > 0).or(limits.max_nodes_total);
    }
    fill_in_architectures(&mut merged, &defined);
    merged
}

/// Lists architectures as `stored` does, where only their order differs. Gardener's manager writes them in any order.
pub fn keep_order_of_architectures(merged: &mut Layer, stored: &Layer) {
    let as_set = |release: &Release| release.architectures.iter().cloned().collect::<BTreeSet<_>>();
    for (image, stored) in merged.machine_images.iter_mut().zip(&stored.machine_images) {
        for (release, stored) in image.versions.iter_mut().zip(&stored.versions) {
            if as_set(release) == as_set(stored) {
                release.architectures.clone_from(&stored.architectures);
            }
        }
    }
}

/// Appends each of `own` to the list, or lets `combine` work it into the item of the same name.
fn extend<T>(list: &mut Vec<T>, own: Vec<T>, name: fn(&T) -> &String, combine: fn(&mut T, T)) {
    let mut places: HashMap<String, usize> = list.iter().map(name).cloned().zip(0..).collect();
    for item in own {
        let place = *places.entry(name(&item).clone()).or_insert(list.len());
        match list.get_mut(place) {
            Some(inherited) => combine(inherited, item),
            None => list.push(item),
        }
    }
}

fn overlay_image(inherited: &mut Image, own: Image) {
    if !own.update_strategy.is_empty() {
        inherited.update_strategy = own.update_strategy;
    }
    extend(&mut inherited.versions, own.versions, |it| &it.version, overlay_image_version);
}

/// A version that the project describes itself was there before the parent's, and takes nothing from it.
fn overlay_image_version(inherited: &mut Release, own: Release) {
    let is_set = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.is_empty());
    let has_lists = !(own.architectures.is_empty() && own.capability_flavors.is_empty() && own.cri.is_empty());
    if has_lists || is_set(&own.classification) || is_set(&own.kubelet_version_constraint) {
        *inherited = own;
    } else {
        inherited.expiration_date = own.expiration_date;
    }
}

fn image_versions(layer: &mut Layer) -> impl Iterator<Item = &mut Release> {
    layer.machine_images.iter_mut().flat_map(|image| &mut image.versions)
}

fn move_architectures_into_fields(own: &mut Layer) {
    for release in image_versions(own) {
        let flavors = std::mem::take(&mut release.capability_flavors);
        if release.architectures.is_empty() {
            release.architectures = architectures_of(&flavors, &[]);
        }
    }
    for machine in &mut own.machine_types {
        let named = std::mem::take(&mut machine.capabilities).remove(ARCHITECTURE);
        machine.architecture = machine.architecture.take().or_else(|| named?.into_iter().next());
    }
}

/// `defined` has all architectures that the parent knows.
fn copy_architectures_into_capabilities(own: &mut Layer, defined: &[String]) {
    let only = |architecture: String| Capabilities::from([(ARCHITECTURE.to_owned(), vec![architecture])]);
    for release in image_versions(own).filter(|release| release.capability_flavors.is_empty()) {
        release.capability_flavors = release.architectures.iter().cloned().map(only).collect();
    }
    for machine in own.machine_types.iter_mut().filter(|machine| machine.capabilities.is_empty()) {
        machine.capabilities = only(architecture_of(machine, defined));
    }
}

fn fill_in_architectures(merged: &mut Layer, defined: &[String]) {
    for release in image_versions(merged).filter(|release| release.architectures.is_empty()) {
        release.architectures = match &release.capability_flavors[..] {
            [] => defined.to_vec(),
            flavors => architectures_of(flavors, defined),
        };
        if release.architectures.is_empty() {
            release.architectures.push(DEFAULT_ARCHITECTURE.into());
        }
    }
    for machine in merged.machine_types.iter_mut().filter(|machine| machine.architecture.is_none()) {
        machine.architecture = Some(architecture_of(machine, defined));
    }
}

/// A flavor that names no architecture has all that are `defined`.
fn architectures_of(flavors: &[Capabilities], defined: &[String]) -> Vec<String> {
    let all = flavors.iter().flat_map(|flavor| flavor.get(ARCHITECTURE).map_or(defined, Vec::as_slice));
    all.collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

/// The capability counts if it leaves no choice, and otherwise the field does.
fn architecture_of(machine: &MachineType, defined: &[String]) -> String {
    match machine.capabilities.get(ARCHITECTURE).map_or(defined, Vec::as_slice) {
        [only] => only.clone(),
        _ => machine.architecture.clone().unwrap_or_else(|| DEFAULT_ARCHITECTURE.into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::resources::full::to_json;

    fn laid(parent: Value, own: Value) -> Value {
        to_json(&overlay(serde_json::from_value(parent).unwrap(), serde_json::from_value(own).unwrap()))
    }

    #[test]
    fn a_project_moves_dates_and_adds_all_but_versions_of_kubernetes() {
        let arm = json!(["arm64"]);
        let parent = json!({
            "kubernetes": {"versions": [{"version": "1", "classification": "deprecated", "expirationDate": "early"}]},
            "machineImages": [{"name": "os", "updateStrategy": "major", "versions": [
                {"version": "1", "architectures": arm, "expirationDate": "early"},
                {"version": "2", "architectures": arm},
            ]}],
            "volumeTypes": [{"name": "a", "class": "slow"}],
            "caBundle": "parent;", "limits": {"maxNodesTotal": 9},
        });
        let own = json!({
            "kubernetes": {"versions": [{"version": "2"}, {"version": "1", "expirationDate": "late"}]},
            "machineImages": [{"name": "os", "updateStrategy": "patch", "versions": [
                {"version": "3"}, {"version": "2", "classification": "preview"}, {"version": "1", "expirationDate": "late"},
            ]}],
            "volumeTypes": [{"name": "b"}, {"name": "a", "usable": false}],
            "caBundle": "own;", "limits": {"maxNodesTotal": 0},
        });
        let expected = json!({
            "kubernetes": {"versions": [{"version": "1", "classification": "deprecated", "expirationDate": "late"}]},
            "machineImages": [{"name": "os", "updateStrategy": "patch", "versions": [
                {"version": "1", "architectures": arm, "expirationDate": "late"},
                {"version": "2", "architectures": ["amd64"], "classification": "preview"},
                {"version": "3", "architectures": ["amd64"]},
            ]}],
            "volumeTypes": [{"name": "a", "usable": false}, {"name": "b"}],
            "caBundle": "parent;own;", "limits": {"maxNodesTotal": 9},
        });
        assert_eq!(laid(parent, own), expected);
    }

    #[test]
    fn architectures_take_the_form_of_the_parent() {
        let layer = |version: Value, machine: Value| {
            let version = crate::resources::json::merged(version, &json!({"version": "1"}));
            let machine = crate::resources::json::merged(machine, &json!({"name": "m"}));
            json!({"kubernetes": {}, "machineImages": [{"name": "os", "versions": [version]}], "machineTypes": [machine]})
        };
        let arm = json!({"architecture": ["arm64"]});
        let fields = layer(json!({"architectures": ["arm64"]}), json!({"architecture": "arm64"}));
        let capabilities = layer(json!({"capabilityFlavors": [arm]}), json!({"capabilities": arm}));
        let mut both = layer(
            json!({"architectures": ["arm64"], "capabilityFlavors": [arm]}),
            json!({"architecture": "arm64", "capabilities": arm}),
        );
        both["machineCapabilities"] = json!([{"name": "architecture", "values": ["amd64", "arm64"]}]);
        for own in [&fields, &capabilities] {
            assert_eq!(laid(json!({}), own.clone()), fields);
            assert_eq!(laid(json!({"machineCapabilities": both["machineCapabilities"]}), own.clone()), both);
        }
    }
}
