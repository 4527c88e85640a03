//! The plans of a rotation, and of the renewal of certificates.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{clusters::Clusters, with_nodes};
use crate::rules::shoot::{flows::Step, plan::Site};

/// The names of the API server's encryption keys. The first one writes.
fn encryption_keys(clusters: &Clusters) -> Vec<Value> {
    let file = clusters.find(Site::Seed, "Secret", "kube-apiserver-config")["data"]["encryption.yaml"].as_str();
    let config: Value = serde_json::from_slice(&BASE64_STANDARD.decode(file.unwrap()).unwrap()).unwrap();
    let keys = config["resources"][0]["providers"][0]["aescbc"]["keys"].as_array().unwrap();
    keys.iter().map(|key| key["name"].clone()).collect()
}

#[test]
fn a_key_is_trusted_and_saved_before_it_is_used_and_the_old_one_is_deleted_last() {
    let mut clusters = with_nodes();
    let old = encryption_keys(&clusters);
    clusters.let_days_pass(1);
    let plans = clusters.rotate("rotate-etcd-encryption-key");
    let mut rest = plans.as_str();
    for next in [
        "create Secret shoot--dev--a/kube-apiserver-etcd-encryption-key-80f230d7-",
        "apply component shoot--dev--a/kube-apiserver ",
        "key-standing",
        "apply component shoot--dev--a/kube-apiserver ",
        "rewrite all of resource secrets",
        "EtcdOpsTask",
        "apply component shoot--dev--a/kube-apiserver ",
        "delete Secret shoot--dev--a/kube-apiserver-etcd-encryption-key-80f230d7 ",
    ] {
        rest = rest.split_once(next).unwrap_or_else(|| panic!("{next} is missing or too early in {plans}")).1;
    }
    let new = encryption_keys(&clusters);
    assert!(new.len() == 1 && new != old, "{new:?}");
}

#[test]
fn a_rotation_replaces_every_key_and_keeps_only_the_last_pair_for_ssh() {
    let mut clusters = with_nodes();
    for _ in 0..3 {
        let before = clusters.persistent_keys();
        clusters.let_days_pass(1);
        clusters.rotate("rotate-credentials-start");
        clusters.rotate("rotate-credentials-complete");
        let mut kept = clusters.persistent_keys();
        assert_eq!(kept.len(), 11, "{kept:?}");
        kept.retain(|name| before.contains(name));
        assert!(kept.len() == 1 && kept[0].starts_with("ssh-keypair-"), "{kept:?}");
    }
}

#[test]
fn the_cas_of_a_shoot_that_sleeps_can_be_rotated() {
    let mut clusters = with_nodes();
    clusters.operate(&json!({"spec": {"hibernation": {"enabled": true}}}));
    clusters.let_days_pass(1);
    clusters.rotate("rotate-ca-start");
    clusters.rotate("rotate-ca-complete");
    assert!(!clusters.persistent_keys().contains(&"ca".to_owned()));
    assert_eq!(clusters.find(Site::Seed, "Deployment", "kube-apiserver")["spec"]["replicas"], 0);
}

#[test]
fn no_reconcile_succeeds_while_a_key_is_only_staged() {
    let mut clusters = with_nodes();
    let labels = json!({"metadata": {"labels": {"espalier.dev/key-standing": "staged"}}});
    let staged = crate::resources::json::merged(clusters.find(Site::Seed, "Secret", "ca").clone(), &labels);
    clusters.put(Site::Seed, "Secret", super::NAMESPACE, "ca-next", staged);
    assert!(clusters.run_alone(Step::DeleteOldKeys, &mut |_, _| {}).starts_with("fail: Secret ca"));
}

#[test]
fn certificates_are_renewed_after_eight_of_their_ten_years() {
    let mut clusters = with_nodes();
    for (days, is_renewed) in [(8 * 365 - 1, false), (2, true), (1, false)] {
        clusters.let_days_pass(days);
        let plans = clusters.run_to_the_end(Step::Certificates, &|_| {});
        assert_eq!(plans.contains("make the content of Secret shoot--dev--a/kube-apiserver "), is_renewed, "{plans}");
    }
}
