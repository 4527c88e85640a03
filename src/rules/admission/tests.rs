//! Each case is a change that Gardener's API server refuses or takes, with a part of the reason.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{hibernation, moves, rotations, spec, updates};
use crate::{
    resources::{
        gardener::{Operation, Shoot, cloud_profile::CloudProfile},
        json::merged,
    },
    testing::view,
};

fn pool(patch: &Value) -> Value {
    let pool = merged(json!({"name": "a", "machine": {"image": {"name": "os", "version": "2.0.0"}}}), patch);
    json!({"spec": {"provider": {"workers": [pool]}}})
}

fn kubernetes(block: &Value) -> Value {
    json!({"spec": {"kubernetes": block}})
}

#[track_caller]
fn check(reason: Option<String>, expected: &str) {
    let reason = reason.unwrap_or_default();
    assert!(reason.contains(expected) && reason.is_empty() == expected.is_empty(), "{reason:?}, not {expected:?}");
}

#[test]
fn an_update_of_the_versions_is_refused_for_what_the_new_ones_cannot_keep() {
    let versions = ["1.30.1", "1.33.4", "1.33.5", "1.34.3", "1.35.0"].map(|version| json!({"version": version}));
    let images = json!([{"version": "2.0.0"}, {"version": "1.0.0", "kubeletVersionConstraint": "< 1.34"}]);
    let offer = json!({"kubernetes": {"versions": versions}, "machineImages": [{"name": "os", "versions": images}]});
    let offer = view::<CloudProfile>(json!({"spec": offer})).spec;
    let old_image = json!({"machine": {"image": {"version": "1.0.0"}}});
    let gates = |value: bool| json!({"featureGates": {"NodeSwap": value}});
    let in_place = json!({"status": {"inPlaceUpdates": {"pendingWorkerUpdates": {"manualInPlaceUpdate": ["a"]}}}});
    let rotation = json!({"maintenance.gardener.cloud/operation": "rotate-etcd-encryption-key-start"});
    let cases = [
        (json!({}), "1.34.3", ""),
        (json!({}), "1.33.4", "cannot go back"),
        (json!({}), "1.35.0", "cannot skip"),
        (json!({}), "1.34.9", "does not offer"),
        (pool(&old_image), "1.34.3", "pool a has the image os 1.0.0, whose kubeletVersionConstraint \"< 1.34\""),
        (pool(&merged(old_image, &json!({"kubernetes": {"version": "1.33.5"}}))), "1.34.3", ""),
        (pool(&json!({"kubernetes": {"version": "1.30.1"}})), "1.34.3", "minor versions behind"),
        (kubernetes(&json!({"kubelet": gates(false)})), "1.34.3", "locks the feature gate NodeSwap to true"),
        (kubernetes(&json!({"kubelet": gates(true)})), "1.34.3", ""),
        (pool(&json!({"kubernetes": {"kubelet": gates(false)}})), "1.34.3", "pool a cannot follow"),
        (
            kubernetes(&json!({"kubeAPIServer": {"runtimeConfig": {"networking.k8s.io/v1alpha1/ipaddresses": false}}})),
            "1.34.3",
            "runtimeConfig",
        ),
        (in_place, "1.34.3", "update in place"),
        (json!({"metadata": {"annotations": rotation}}), "1.34.3", "rotate-etcd-encryption-key-start"),
    ];
    for (patch, target, expected) in cases {
        let old = merged(merged(pool(&json!({})), &kubernetes(&json!({"version": "1.33.5"}))), &patch);
        let new = merged(old.clone(), &kubernetes(&json!({"version": target})));
        check(updates::check(&view(old), &view(new), &offer, Timestamp::UNIX_EPOCH).err(), expected);
    }
}

#[test]
fn a_spec_is_frozen_during_a_deletion_and_a_move() {
    let last = |r#type: &str, state: &str| json!({"status": {"lastOperation": {"type": r#type, "state": state}}});
    let cases = [
        (last("Reconcile", "Failed"), ""),
        (last("Restore", "Succeeded"), ""),
        (last("Restore", "Processing"), "moves"),
        (last("Migrate", "Succeeded"), "moves"),
        (json!({"metadata": {"deletionTimestamp": Timestamp::UNIX_EPOCH}}), "deleted"),
    ];
    for (shoot, expected) in cases {
        check(spec::check_changeable(&view(shoot)).err().map(|error| error.to_string()), expected);
    }
}

#[test]
fn hibernation_is_refused_by_the_constraint_a_rotation_and_an_operation_that_needs_the_cluster() {
    let constraint =
        |status: &str| json!({"status": {"constraints": [{"type": "HibernationPossible", "status": status}]}});
    let rotation = |kind: &str| json!({"status": {"credentials": {"rotation": {kind: {"phase": "Preparing"}}}}});
    let operation = |name: &str| json!({"metadata": {"annotations": {"gardener.cloud/operation": name}}});
    let encrypting = |status| {
        let spec = kubernetes(&json!({"kubeAPIServer": {"encryptionConfig": {"resources": ["configmaps"]}}}));
        merged(spec, &json!({"status": status}))
    };
    let cases = [
        (constraint("True"), ""),
        (constraint("False"), "HibernationPossible is False"),
        (constraint("Progressing"), "HibernationPossible is Progressing"),
        (rotation("certificateAuthorities"), ""),
        (rotation("serviceAccountKey"), "service account key"),
        (rotation("etcdEncryptionKey"), "etcd"),
        (operation("rotate-ca-start"), ""),
        (operation("reconcile; rotate-credentials-start"), "rotate-credentials-start"),
        (encrypting(json!({})), "encrypted"),
        (encrypting(json!({"credentials": {"encryptionAtRest": {"resources": ["configmaps"]}}})), ""),
        (encrypting(json!({"encryptedResources": ["configmaps"]})), ""),
    ];
    for (shoot, expected) in cases {
        check(hibernation::obstacle(&view(shoot)).map(|obstacle| obstacle.reason), expected);
    }
}

#[test]
fn the_etcd_key_is_rotated_only_in_a_cluster_that_is_built_and_running() {
    let last = |r#type: &str, state: &str| json!({"status": {"lastOperation": {"type": r#type, "state": state}}});
    let cases = [
        (json!({}), true),
        (last("Create", "Succeeded"), true),
        (last("Create", "Processing"), false),
        (last("Restore", "Error"), false),
        (last("Migrate", "Succeeded"), false),
        (json!({"spec": {"hibernation": {"enabled": true}}}), false),
        (json!({"status": {"hibernated": true}}), false),
        (kubernetes(&json!({"kubeAPIServer": {"encryptionConfig": {"resources": ["configmaps"]}}})), false),
    ];
    for (patch, expected) in cases {
        let shoot = view(merged(last("Reconcile", "Error"), &patch));
        assert_eq!(rotations::can_begin(&shoot, Operation::RotateEtcdEncryptionKey), expected, "{patch}");
        assert!(rotations::can_begin(&shoot, Operation::RotateSshKeypair), "{patch}");
    }
}

#[test]
fn a_move_is_refused_for_what_the_new_seed_does_not_offer() {
    let ready = json!({"type": "GardenletReady", "status": "True"});
    let dns = json!({"defaults": [{"domain": "example.com"}]});
    let seed = json!({"spec": {"backup": {}, "dns": dns}, "status": {"conditions": [ready]}});
    let taints = json!({"spec": {"taints": [{"key": "protected"}]}});
    let unhealthy =
        json!({"status": {"conditions": [ready, {"type": "SeedSystemComponentsHealthy", "status": "False"}]}});
    let cases = [
        (json!({}), json!({}), ""),
        (json!({}), taints.clone(), "taint protected"),
        (json!({"tolerations": [{"key": "protected", "value": "any"}]}), taints, ""),
        (json!({"accessRestrictions": [{"name": "eu-only"}]}), json!({}), "eu-only"),
        (json!({"controlPlane": {"highAvailability": {"failureTolerance": {"type": "zone"}}}}), json!({}), "zone"),
        (json!({"dns": {"domain": "a.b.example.com"}}), json!({"spec": {"dns": null}}), "default domain"),
        (json!({}), unhealthy, "not ready"),
    ];
    for (spec, patch, expected) in cases {
        let shoot: Shoot = view(json!({"spec": spec}));
        check(
            moves::obstacles_to_move(&shoot, &view(seed.clone()), "to", Some(&view(merged(seed.clone(), &patch))))
                .pop(),
            expected,
        );
    }
    let small = view(json!({"status": {"allocatable": {"shoots": "2"}}}));
    check(moves::lack_of_room(&small, 1), "");
    check(moves::lack_of_room(&small, 2), "full");
}

#[test]
fn a_profile_chooses_seeds_by_their_labels_and_providers() {
    let seed = view(json!({"metadata": {"labels": {"tier": "gold"}}, "spec": {"provider": {"type": "aws"}}}));
    for (selector, expected) in [
        (json!({}), ""),
        (json!({"matchLabels": {"tier": "gold"}, "providerTypes": ["gcp", "aws"]}), ""),
        (json!({"providerTypes": ["*"]}), ""),
        (json!({"providerTypes": ["gcp"]}), "the provider"),
        (json!({"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}), "the labels"),
    ] {
        check(moves::exclusion_by_profile(&serde_json::from_value(selector).unwrap(), &seed), expected);
    }
}
