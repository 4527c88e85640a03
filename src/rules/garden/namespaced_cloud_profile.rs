//! A NamespacedCloudProfile's status: its parent's spec, with its own laid over it.

use serde_json::{Value, json};

use crate::{
    error::Result,
    resources::{
        Parsed, View,
        annotations::PARENT_CONFIG_ANNOTATION,
        full::{
            self,
            gardener::profile_layers::{LayeredProfile, LayeredStatus},
        },
        gardener::cloud_profile::{CloudProfile, NamespacedCloudProfile},
        hash::sha256,
        json,
    },
    rules::profile_overlay::{keep_order_of_architectures, overlay},
};

/// The reason of the Event on a profile that cannot be merged.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    ParentMissing,
}

/// What brings a NamespacedCloudProfile up to date.
#[derive(Debug, Default)]
pub struct Merge {
    /// The merge patch for the status, unless that is current.
    pub status_patch: Option<Value>,
    /// The value of [`PARENT_CONFIG_ANNOTATION`] once the status is written.
    pub parent_config: Option<String>,
}

/// Merges the profile with its parent, which is given as it was read.
///
/// The status gets the parent's `providerConfig`. If the child has one too, its provider's webhook adds that during the
/// write, in a way that only the provider knows. So a hash tells whether the result still rests on the parent's.
pub fn merge(child: &Parsed<NamespacedCloudProfile>, parent: &Value) -> Result<Merge> {
    let metadata = &child.typed.metadata;
    let parent: LayeredProfile = full::read(&CloudProfile::KIND, &json::without_nulls(parent.clone()))?;
    let LayeredProfile { spec: own, status: mut current, .. } =
        full::read(&NamespacedCloudProfile::KIND, &json::without_nulls(child.json.clone()))?;
    // With the generation, a parent that was changed and changed back is merged again too.
    let revision = format!("{} {}", parent.metadata.generation, full::to_json(&parent.spec.provider_config));
    let parent_config = own.provider_config.as_ref().map(|_| format!("{:.16}", sha256(&revision)));

    let mut merged = overlay(parent.spec, own);
    keep_order_of_architectures(&mut merged, &current.cloud_profile_spec);
    let wanted = LayeredStatus { cloud_profile_spec: merged, observed_generation: Some(metadata.generation) };
    // A webhook gets the parent's `providerConfig` with every write, so that it starts afresh.
    let difference = json::merge_diff(&full::to_json(&current), &full::to_json(&wanted));
    if parent_config.is_some() && parent_config.as_deref() == metadata.annotation(PARENT_CONFIG_ANNOTATION) {
        current.cloud_profile_spec.provider_config.clone_from(&wanted.cloud_profile_spec.provider_config);
    }
    let is_current = full::to_json(&current) == full::to_json(&wanted);
    let status_patch = difference.filter(|_| !is_current).map(|status| json!({"status": status}));
    Ok(Merge { status_patch, parent_config })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merge_of(child: &Value, parent: &Value) -> Merge {
        merge(&Parsed::decode(child.clone()).unwrap(), parent).unwrap()
    }

    #[test]
    fn the_status_loses_no_field_of_the_parent_and_keeps_none_that_it_has_lost() {
        let version = json!({"version": "1.0.0", "architectures": ["arm64"], "future": 1});
        let spec = json!({
            "type": "cloud", "regions": [{"name": "north", "future": 2}], "future": {"deep": [3]},
            "providerConfig": {"a": 1}, "limits": {"future": 4},
            "kubernetes": {"versions": [{"version": "1.33.0", "future": 5}], "future": 6},
            "machineImages": [{"name": "os", "versions": [version], "future": 7}],
            "machineTypes": [{"name": "m", "architecture": "arm64", "cpu": "2", "future": 8}],
            "volumeTypes": [{"name": "v", "future": 9}],
        });
        let parent = json!({"spec": spec});
        let child = json!({
            "metadata": {"generation": 3}, "spec": {"parent": {"name": "p"}},
            "status": {"cloudProfileSpec": {"caBundle": "old", "providerConfig": {"b": 2}}, "other": 1},
        });
        let child = json::merged(child.clone(), &merge_of(&child, &parent).status_patch.unwrap());
        assert_eq!(child["status"], json!({"cloudProfileSpec": spec, "observedGeneration": 3, "other": 1}));
        assert_eq!(merge_of(&child, &parent).status_patch, None);
    }

    #[test]
    fn what_a_webhook_has_added_stays_until_something_changes() {
        let parent = json!({"spec": {"providerConfig": {"images": ["a"]}}});
        let mut child = json!({"metadata": {"generation": 1}, "spec": {"providerConfig": {"images": ["b"]}}});
        let first = merge_of(&child, &parent);
        child = json::merged(child, &first.status_patch.unwrap());
        child["status"]["cloudProfileSpec"]["providerConfig"]["images"] = json!(["a", "b"]);
        child["metadata"]["annotations"] = json!({PARENT_CONFIG_ANNOTATION: first.parent_config});
        assert_eq!(merge_of(&child, &parent).status_patch, None);

        let sent = |child: &Value, parent: &Value| {
            merge_of(child, parent).status_patch.unwrap()["status"]["cloudProfileSpec"]["providerConfig"].take()
        };
        assert_eq!(sent(&child, &json!({"spec": {"providerConfig": {"images": []}}})), json!({"images": []}));
        child["metadata"]["generation"] = json!(2);
        assert_eq!(sent(&child, &parent), json!({"images": ["a"]}));
    }
}
