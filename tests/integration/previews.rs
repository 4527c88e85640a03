//! Previews of hibernation and maintenance, through REST and gRPC.

use serde_json::{Value, json};
use tonic::Code;

use crate::support::{Fleet, PROTOCOLS, assert_includes, merged};

const CORE: &str = "core.gardener.cloud/v1beta1";

/// A profile's spec in which image 1.0.0 has expired, and Kubernetes 1.35.5 does so in `year`.
pub fn offer(year: u32) -> Value {
    json!({
        "kubernetes": {"versions": [
            {"version": "1.35.5", "classification": "deprecated", "expirationDate": format!("{year}-01-01T00:00:00Z")},
            {"version": "1.35.6", "classification": "supported"},
            {"version": "1.35.7", "classification": "preview"},
        ]},
        "machineTypes": [{"name": "large"}],
        "machineImages": [{"name": "linux", "versions": [
            {"version": "1.0.0", "expirationDate": "2020-01-01T00:00:00Z"}, {"version": "1.1.0"}, {"version": "1.2.0"},
        ]}],
    })
}

/// A Shoot's spec with a pool for each version of the image.
pub fn maintained(profile: &str, images: &[&str]) -> Value {
    let pool = |version: &&str| json!({"name": version, "machine": {"type": "large", "image": {"name": "linux", "version": version}}});
    json!({"spec": {
        "cloudProfile": {"name": profile},
        "kubernetes": {"version": "1.35.5"},
        "provider": {"workers": images.iter().map(pool).collect::<Value>()},
        "maintenance": {
            "autoUpdate": {"kubernetesVersion": true, "machineImageVersion": false},
            "timeWindow": {"begin": "220000+0100", "end": "230000+0100"},
        },
    }})
}

/// Scenario: schedules drifted with daylight saving.
#[tokio::test]
async fn a_schedule_keeps_its_local_time() {
    let fleet = Fleet::new().await;
    let spec = json!({"spec": {"hibernation": {"schedules": [{"start": "0 17 * * *", "location": "Europe/Berlin"}]}}});
    let shoot = fleet
        .shoot("a", merged(spec.clone(), &json!({"status": {"lastHibernationTriggerTime": "2026-03-26T16:00:00Z"}})))
        .await;
    let server = fleet.serve(&[]).await;
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (now, action, missed, next) in [
            ("2026-03-27T12:00:00Z", "NONE", false, "2026-03-27T16:00:00Z"),
            ("2026-03-27T16:30:00Z", "HIBERNATE", false, "2026-03-28T16:00:00Z"),
            ("2026-03-30T12:00:00Z", "NONE", true, "2026-03-30T15:00:00Z"),
        ] {
            let expected =
                json!({"action": format!("HIBERNATION_ACTION_{action}"), "missed": missed, "nextTrigger": next});
            assert_includes(&api.ok("GetHibernationPreview", shoot.with(&json!({"now": now}))).await, &expected);
            let what_if = json!({"shoot": shoot.shoot.get().await, "now": now, "triggerDeadline": "2h"});
            assert_includes(&api.ok("PreviewHibernation", what_if).await, &expected);
        }
        let without_deadline =
            api.ok("PreviewHibernation", json!({"shoot": spec, "now": "2026-03-30T12:00:00Z"})).await;
        assert_eq!(without_deadline["action"], "HIBERNATION_ACTION_HIBERNATE");
    }
}

/// Scenarios: a notice blamed a distant expiry for an auto-update, and a healthy pool hid an expired one.
#[tokio::test]
async fn each_change_has_its_true_cause() {
    let fleet = Fleet::new().await;
    let profile = fleet.kube.object(CORE, "CloudProfile", "", &fleet.id).create(json!({"spec": offer(2027)})).await;
    let server = fleet.serve(&[]).await;
    let changes = json!([
        {"target": "kubernetes", "from": "1.35.5", "to": "1.35.6", "cause": "VERSION_CHANGE_CAUSE_AUTO_UPDATE"},
        {"target": "image/1.0.0", "to": "1.2.0", "cause": "VERSION_CHANGE_CAUSE_EXPIRED"},
    ]);
    for (name, images) in [("a", ["1.0.0", "1.1.0", "9.0.0"]), ("b", ["9.0.0", "1.1.0", "1.0.0"])] {
        let shoot = fleet.shoot(name, maintained(&fleet.id, &images)).await;
        for (api, (now, due)) in PROTOCOLS
            .map(|it| server.api(it))
            .iter()
            .zip([("2026-02-01T21:30:00Z", true), ("2026-02-01T21:50:00Z", false)])
        {
            let expected = json!({
                "due": due, "nextWindow": "2026-02-02T21:00:00Z", "kubernetesVersion": "1.35.6",
                "changes": changes, "failures": [{"target": "image/9.0.0"}],
            });
            assert_includes(&api.ok("GetMaintenancePreview", shoot.with(&json!({"now": now}))).await, &expected);
            let what_if = json!({"shoot": shoot.shoot.get().await, "cloudProfile": profile.get().await, "now": now});
            assert_includes(&api.ok("PreviewMaintenance", what_if).await, &expected);
        }
    }
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);
}

#[tokio::test]
async fn a_namespaced_profile_is_never_replaced_by_its_parent() {
    let fleet = Fleet::new().await;
    let parent = fleet.kube.object(CORE, "CloudProfile", "", &fleet.id).create(json!({"spec": offer(2020)})).await;
    let manual = json!({"autoUpdate": {"kubernetesVersion": false}});
    let own = json!({"spec": {"cloudProfile": {"kind": "NamespacedCloudProfile"}, "maintenance": manual}});
    let shoot = fleet.shoot("a", merged(maintained(&fleet.id, &[]), &own)).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(PROTOCOLS[0]);
    api.fails("GetMaintenancePreview", shoot.key.clone(), Code::NotFound, "").await;
    let what_if = json!({"shoot": shoot.shoot.get().await, "cloudProfile": parent.get().await});
    api.fails("PreviewMaintenance", what_if, Code::InvalidArgument, "cloudProfile.kind").await;

    let profile =
        fleet.kube.object(CORE, "NamespacedCloudProfile", &fleet.namespace, &fleet.id).create(json!({})).await;
    api.fails("GetMaintenancePreview", shoot.key.clone(), Code::FailedPrecondition, "UnreadableObject").await;
    profile.set_status(json!({"cloudProfileSpec": offer(2999)})).await;
    assert_includes(
        &api.ok("GetMaintenancePreview", shoot.key.clone()).await,
        &json!({"kubernetesVersion": "1.35.5", "changes": []}),
    );
}

#[tokio::test]
async fn bad_input_names_its_field() {
    let fleet = Fleet::new().await;
    let scheduled = |schedules: Value| json!({"spec": {"hibernation": {"schedules": schedules}}});
    let live = fleet.shoot("a", scheduled(json!([{"end": "0 25 * * *"}]))).await;
    let server = fleet.serve(&[]).await;
    let shoot = maintained("a", &[]);
    let profile = json!({"spec": offer(2027)});
    let huge = json!({"spec": {"kubernetes": {"versions": vec![json!({"version": "1"}); 5001]}}});
    let unquoted = merged(shoot.clone(), &json!({"spec": {"kubernetes": {"version": 1.3}}}));
    let mistyped = merged(shoot.clone(), &json!({"spec": {"kubernetes": {"kubelet": {"featureGates": []}}}}));
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (rpc, request, field) in [
            (
                "PreviewHibernation",
                json!({"shoot": scheduled(json!([{}, {"start": "0 20 * * 7"}]))}),
                "shoot.spec.hibernation.schedules[1].start",
            ),
            (
                "PreviewHibernation",
                json!({"shoot": scheduled(json!([{"location": "../UTC"}]))}),
                "shoot.spec.hibernation.schedules[0].location",
            ),
            (
                "PreviewHibernation",
                json!({"shoot": scheduled(json!(vec![json!({}); 101]))}),
                "shoot.spec.hibernation.schedules",
            ),
            ("PreviewHibernation", json!({"shoot": shoot, "triggerDeadline": "2 days"}), "triggerDeadline"),
            ("PreviewHibernation", json!({"shoot": shoot, "now": "9999-12-31T23:59:59Z"}), "now"),
            ("PreviewMaintenance", json!({"shoot": shoot, "cloudProfile": huge}), "cloudProfile.spec"),
            ("PreviewMaintenance", json!({"shoot": shoot}), "cloudProfile.spec.kubernetes.versions"),
            (
                "PreviewMaintenance",
                json!({"shoot": unquoted, "cloudProfile": profile}),
                "shoot.spec.kubernetes.version",
            ),
            (
                "PreviewMaintenance",
                json!({"shoot": mistyped, "cloudProfile": profile}),
                "shoot.spec.kubernetes.kubelet.featureGates",
            ),
        ] {
            api.fails(rpc, request, Code::InvalidArgument, field).await;
        }
        let message =
            api.fails("GetHibernationPreview", live.key.clone(), Code::FailedPrecondition, "UnreadableObject").await;
        assert!(message.contains("schedules[0].end") && message.contains("hour"), "{message}");
    }
}

mod reference {
    use super::*;
    use crate::support::{observed, reference_documents};

    /// The full type must read whatever Gardener stores, or maintenance would pass such a Shoot over.
    #[tokio::test]
    #[ignore = "needs ESPALIER_REFERENCE_DIR"]
    async fn gardeners_own_shoots_can_be_previewed() {
        let fleet = Fleet::new().await;
        let server = fleet.serve(&[]).await;
        let api = server.api(PROTOCOLS[0]);
        let stored = ["shoot-fresh", "shoot-hibernated", "shoot-after-maintenance"].map(observed);
        let examples = ["examples/gardener/90-shoot.yaml"].map(reference_documents);
        for documents in stored.into_iter().chain(examples) {
            let version = json!({"spec": {"kubernetes": {"version": "1.35.5"}}});
            let shoot = merged(documents.into_iter().next().expect("the reference directory has the Shoot"), &version);
            api.ok("PreviewMaintenance", json!({"shoot": shoot, "cloudProfile": {"spec": offer(2027)}})).await;
        }
    }
}
