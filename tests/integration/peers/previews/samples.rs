//! Profiles and Shoots on the Kubernetes versions that Gardener v1.149 supports, hand-written and random.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Garden, ago, condition, merged, operation};

const MINORS: std::ops::RangeInclusive<u32> = 32..=36;
const IMAGES: [&str; 5] = ["1.0.0", "1.0.1", "1.1.0", "2.0.0", "2.0.1"];
const DEFERRED: &str = "maintenance.gardener.cloud/operation";

/// A profile and the Shoots that use it. All are merge patches of the garden's own.
pub struct Sample {
    /// The profile's spec while the Shoots are created. Gardener admits none on a version that has expired.
    pub offer: Value,
    /// The profile's spec afterwards.
    pub aged_offer: Value,
    pub shoots: Vec<Value>,
}

/// What Gardener's API server does with the update of a hand-written Shoot to the next minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    Refused,
}

/// One version of each minor, of which all but the last expire, and a Shoot for each thing that bears on an update.
pub fn hand_written(garden: &Garden) -> (Sample, Vec<Verdict>) {
    let offer = |expiry: Value| {
        let release = |minor| {
            let expiry = Some(&expiry).filter(|_| minor < *MINORS.end());
            json!({"version": format!("1.{minor}.1"), "expirationDate": expiry})
        };
        let images = [("1.1.0", json!({})), ("1.0.0", json!({"kubeletVersionConstraint": "< 1.34"}))];
        let images = images.map(|(version, demands)| merged(image(version), &demands));
        let images = json!([{"name": garden.id, "updateStrategy": "patch", "versions": images}]);
        json!({"kubernetes": {"versions": MINORS.map(release).collect::<Value>()}, "machineImages": images})
    };
    let pools = |pool: Value| json!({"spec": {"provider": {"workers": [merged(garden.pool("a", "1.1.0"), &pool)]}}});
    let in_place = pools(json!({"updateStrategy": "AutoInPlaceUpdate"}));
    let pending = json!({"status": {"inPlaceUpdates": {"pendingWorkerUpdates": {"autoInPlaceUpdate": ["a"]}}}});
    let own_gates = |gates: Value| pools(json!({"kubernetes": {"kubelet": {"featureGates": gates}}}));
    let with_pools = [
        (33, pools(json!({"machine": {"image": {"version": "1.0.0"}}})), Verdict::Refused),
        (34, pools(json!({"kubernetes": {"version": "1.32.1"}})), Verdict::Accepted),
        (33, own_gates(json!({"NodeSwap": false})), Verdict::Refused),
        (33, own_gates(json!({"DevicePluginCDIDevices": true})), Verdict::Accepted),
        (34, in_place.clone(), Verdict::Accepted),
        (33, json!({"spec": {"secretBindingName": "limited", "credentialsBindingName": null}}), Verdict::Accepted),
        (34, merged(in_place, &pending), Verdict::Refused),
    ];
    let cases = with_pools.into_iter().chain(settings(garden)).chain(states());
    let (shoots, verdicts) = cases.map(|(minor, patch, verdict)| (merged(on(minor, 1), &patch), verdict)).unzip();
    (Sample { offer: offer(Value::Null), aged_offer: offer(json!(ago(60))), shoots }, verdicts)
}

/// Settings in a Shoot's spec, each with a minor version whose successor treats it differently.
fn settings(garden: &Garden) -> Vec<(u32, Value, Verdict)> {
    use Verdict::{Accepted, Refused};
    let component = |name: &str, block: Value| json!({"spec": {"kubernetes": {name: block}}});
    let api_server = |block: Value| component("kubeAPIServer", block);
    let gate = |name: &str, gate: &str, is_on: bool| component(name, json!({"featureGates": {gate: is_on}}));
    let api = |name: &str| api_server(json!({"runtimeConfig": {name: true}}));
    let provider = json!({"type": garden.id, "primary": true, "secretName": "cloud"});
    let domain = format!("{}.example.org", Garden::new_id());
    let dns = json!({"spec": {"dns": {"domain": domain, "providers": [provider]}}});
    vec![
        (32, component("kubeControllerManager", json!({"podEvictionTimeout": "3m"})), Accepted),
        (32, component("clusterAutoscaler", json!({"maxEmptyBulkDelete": 5})), Accepted),
        (32, gate("kubelet", "CPUManager", true), Accepted),
        (32, gate("kubeScheduler", "SidecarContainers", false), Refused),
        (32, gate("kubeScheduler", "SidecarContainers", true), Accepted),
        (33, json!({"spec": {"secretBindingName": "cloud", "credentialsBindingName": null}}), Accepted),
        (33, gate("kubelet", "NodeSwap", false), Refused),
        (33, api("networking.k8s.io/v1alpha1"), Refused),
        (33, api("resource.k8s.io/v1alpha3"), Accepted),
        (34, json!({"spec": {"addons": {"kubernetesDashboard": {"enabled": true}}}}), Accepted),
        (34, api_server(json!({"enableAnonymousAuthentication": false})), Accepted),
        (34, api_server(json!({"watchCacheSizes": {"default": 100}})), Accepted),
        (34, component("kubeScheduler", json!({"kubeMaxPDVols": "30"})), Accepted),
        (34, dns, Accepted),
        (34, gate("kubeProxy", "LoadBalancerIPMode", true), Accepted),
        (34, gate("kubeControllerManager", "JobManagedBy", false), Refused),
        (35, gate("kubeAPIServer", "TopologyAwareHints", true), Accepted),
        (35, gate("kubeAPIServer", "ImageVolume", false), Refused),
        (35, api("autoscaling/v2beta2/horizontalpodautoscalers"), Refused),
    ]
}

/// What a Shoot can be in the midst of, or be waiting for.
fn states() -> Vec<(u32, Value, Verdict)> {
    use Verdict::{Accepted, Refused};
    let last = |r#type: &str, state: &str| json!({"status": {"lastOperation": operation(r#type, state)}});
    let deferred = |name: &str| json!({"metadata": {"annotations": {DEFERRED: name}}});
    let rotating = |kind: &str, phase: &str| json!({"status": {"credentials": {"rotation": {kind: {"phase": phase}}}}});
    let constraint = |status: &str| json!({"status": {"constraints": [condition("HibernationPossible", status)]}});
    let encrypting =
        json!({"spec": {"kubernetes": {"kubeAPIServer": {"encryptionConfig": {"resources": ["configmaps"]}}}}});
    let encrypted = json!({"status": {"credentials": {"encryptionAtRest": {"resources": ["configmaps"]}}}});
    let waking = json!({"status": {"hibernated": true}});
    let asleep = merged(json!({"spec": {"hibernation": {"enabled": true}}}), &waking);
    let old_key = json!({
        "spec": {"maintenance": {"autoRotation": {"credentials": {"etcdEncryptionKey": {"rotationPeriod": "24h"}}}}},
        "status": {"credentials": {"rotation": {"etcdEncryptionKey": {"phase": "Completed", "lastCompletionTime": ago(3000)}}}},
    });
    let accepted = [
        last("Reconcile", "Failed"),
        last("Restore", "Succeeded"),
        deferred("rotate-credentials-start"),
        deferred("rotate-ca-start"),
        deferred("rotate-etcd-encryption-key"),
        rotating("etcdEncryptionKey", "Preparing"),
        rotating("etcdEncryptionKey", "Prepared"),
        rotating("serviceAccountKey", "Completing"),
        rotating("certificateAuthorities", "Preparing"),
        constraint("True"),
        constraint("False"),
        constraint("Progressing"),
        merged(encrypting.clone(), &encrypted),
        old_key.clone(),
        // Gardener refuses to rotate the key of each of these, and that must not cost them their update.
        merged(old_key.clone(), &asleep),
        merged(old_key.clone(), &waking),
        merged(old_key.clone(), &encrypting),
        merged(old_key, &last("Create", "Processing")),
    ];
    let refused =
        [last("Migrate", "Processing"), last("Restore", "Error"), deferred("rotate-etcd-encryption-key-start")];
    let accepted = accepted.into_iter().map(|patch| (33, patch, Accepted));
    accepted.chain(refused.map(|patch| (33, patch, Refused))).collect()
}

/// A Shoot on this version, which maintenance updates only if it must.
fn on(minor: u32, patch: u32) -> Value {
    let manual = json!({"kubernetesVersion": false, "machineImageVersion": false});
    json!({"spec": {
        "kubernetes": {"version": format!("1.{minor}.{patch}")}, "maintenance": {"autoUpdate": manual},
        "credentialsBindingName": "new",
    }})
}

/// An image version that every pool can run.
fn image(version: &str) -> Value {
    json!({
        "version": version, "architectures": ["amd64"], "cri": [{"name": "containerd"}],
        "inPlaceUpdates": {"supported": true, "minVersionForUpdate": "1.0.0"},
    })
}

/// Gardener does not admit all of these Shoots, since a setting may not suit the version that it is drawn with.
pub fn random(garden: &Garden, random: &mut Rng) -> Sample {
    let versions = MINORS.flat_map(|minor| [1, 2].map(|patch| json!({"version": format!("1.{minor}.{patch}")})));
    let mut versions: Vec<Value> = versions.collect();
    let has_capabilities = random.bool();
    let mut images: Vec<Value> = IMAGES.iter().map(|version| random_image(version, has_capabilities, random)).collect();
    for release in versions.iter_mut().chain(&mut images) {
        release["classification"] = json!(random.choice([None, None, Some("deprecated"), Some("preview")]).unwrap());
    }
    let strategy = random.choice(["patch", "minor", "major"]).unwrap();
    let offer = |versions: &[Value], images: &[Value]| {
        let images = json!([{"name": garden.id, "updateStrategy": strategy, "versions": images}]);
        merged(machines(has_capabilities), &json!({"kubernetes": {"versions": versions}, "machineImages": images}))
    };
    let young = offer(&versions, &images);
    // The newest Kubernetes may not expire.
    for release in versions.iter_mut().rev().skip(1).chain(&mut images).filter(|_| random.u8(..5) < 3) {
        release["expirationDate"] = json!(ago(60));
    }
    let shoots = (0..30).map(|_| random_shoot(garden, random)).collect();
    Sample { offer: young, aged_offer: offer(&versions, &images), shoots }
}

/// The machine types `small` and `arm`, described in the older way or by capabilities.
fn machines(has_capabilities: bool) -> Value {
    let machine = |(name, architecture): (&str, &str)| {
        let capabilities = has_capabilities.then(|| json!({"architecture": [architecture], "boot": ["uefi"]}));
        json!({"name": name, "cpu": "2", "gpu": "0", "memory": "8Gi", "architecture": architecture, "capabilities": capabilities})
    };
    let definitions =
        json!([{"name": "architecture", "values": ["amd64", "arm64"]}, {"name": "boot", "values": ["uefi", "bios"]}]);
    let types = [("small", "amd64"), ("arm", "arm64")].map(machine);
    json!({"machineTypes": types, "machineCapabilities": has_capabilities.then_some(definitions)})
}

fn random_image(version: &str, has_capabilities: bool, random: &mut Rng) -> Value {
    let architectures = if random.u8(..4) == 0 { ["amd64"].as_slice() } else { &["amd64", "arm64"] };
    let flavor = |architecture| {
        let boot = if random.u8(..8) == 0 { "bios" } else { "uefi" };
        json!({"architecture": [architecture], "boot": [boot]})
    };
    let flavors: Option<Value> = has_capabilities.then(|| architectures.iter().map(flavor).collect());
    let builds = json!({"architectures": architectures, "capabilityFlavors": flavors});
    let demands = match random.u8(..10) {
        0 => json!({"kubeletVersionConstraint": format!("< 1.{}", random.u32(34..=36))}),
        1 => json!({"kubeletVersionConstraint": format!(">= 1.{}", random.u32(33..=34))}),
        2 => json!({"inPlaceUpdates": {"supported": false}}),
        3 => json!({"inPlaceUpdates": {"minVersionForUpdate": version}}),
        _ => json!({}),
    };
    merged(merged(image(version), &builds), &demands)
}

fn random_shoot(garden: &Garden, random: &mut Rng) -> Value {
    let (mut minor, patch) = (random.u32(MINORS), random.u32(1..=2));
    let mut changes = Vec::new();
    if random.u8(..4) > 0 {
        let (its_minor, setting, _) = random.choice(settings(garden)).unwrap();
        minor = if random.bool() { its_minor } else { minor.min(its_minor) };
        changes.push(setting);
    }
    changes.extend((0..random.u8(..3)).map(|_| random.choice(states()).unwrap().1));
    let pools: Vec<Value> = ["a", "b"][..random.usize(1..=2)]
        .iter()
        .map(|name| {
            let mut pool = garden.pool(name, random.choice(IMAGES).unwrap());
            if random.u8(..3) == 0 {
                pool["kubernetes"] = json!({"version": format!("1.{}.1", random.u32(*MINORS.start()..=minor))});
            }
            if random.u8(..5) == 0 {
                pool["machine"]["type"] = "arm".into();
                pool["machine"]["architecture"] = "arm64".into();
            }
            if random.u8(..5) == 0 {
                pool["updateStrategy"] = "AutoInPlaceUpdate".into();
            }
            pool
        })
        .collect();
    let automatic = json!({"kubernetesVersion": random.bool(), "machineImageVersion": random.bool()});
    let spec = json!({"provider": {"workers": pools}, "maintenance": {"autoUpdate": automatic}});
    changes.iter().fold(merged(on(minor, patch), &json!({"spec": spec})), merged)
}
