//! Scenarios for controller `shoot-maintenance`.

use http::{Method, header::CONTENT_TYPE};
use serde_json::{Value, json};

use super::Twins;
use crate::support::{Garden, Object, ago, assert_includes, merged};

const OPERATION: &str = "gardener.cloud/operation";

fn manual() -> Value {
    json!({"spec": {"maintenance": {"autoUpdate": {"kubernetesVersion": false, "machineImageVersion": false}}}})
}

async fn maintain(garden: &Garden, names: &[&str]) {
    for name in names {
        garden.local("Shoot", name).annotate(OPERATION, "maintain").await;
    }
}

async fn ended(shoot: Object, version: &str, state: &str) {
    let expected =
        json!({"spec": {"kubernetes": {"version": version}}, "status": {"lastMaintenance": {"state": state}}});
    assert_includes(&shoot.get().await, &expected);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn versions_are_updated_by_choice_or_by_force() {
    let twins = Twins::start(json!({"featureGates": {"DisableNginxIngressInShoot": true}})).await;
    twins
        .play("Shoots are created, and versions expire", async |garden| {
            let pinned = merged(garden.pool("b", "1.0.0"), &json!({"kubernetes": {"version": "1.27.4"}}));
            let pools = json!({"spec": {"provider": {"workers": [garden.pool("a", "1.1.0"), pinned]}}});
            garden.shoot("forced", merged(manual(), &pools)).await;
            garden.shoot("auto", pools).await;
            let addons = json!({"nginxIngress": {"enabled": true}});
            let spec = json!({"purpose": "evaluation", "addons": addons, "dns": {"domain": "a.example.org"}});
            let nginx = garden.shoot("nginx", json!({"spec": spec})).await;
            nginx.annotate("maintenance.gardener.cloud/operation", "rotate-ssh-keypair").await;
            let failed = garden.shoot("failed", json!({"status": {"lastOperation": {"state": "Failed"}}})).await;
            failed.annotate("maintenance.shoot.gardener.cloud/needs-retry-operation", "true").await;
            let confined = json!({"spec": {"maintenance": {"confineSpecUpdateRollout": true}}});
            garden.shoot("permissive", confined).await.annotate(OPERATION, "force-in-place-update").await;

            let later = json!([{"version": "1.27.4", "expirationDate": "2090-01-01T00:00:00Z"}]);
            for (name, spec) in [("inheriting", json!({})), ("postponing", json!({"kubernetes": {"versions": later}}))]
            {
                garden.extend_profile(name, spec).await.gets("/status/observedGeneration").await;
                garden.shoot_with_profile(name, name).await;
            }
            garden.expire("/machineImages/0/versions", "1.0.0").await;
        })
        .await;
    twins.play("maintenance is requested", async |it| maintain(it, &["auto", "forced", "nginx", "failed"]).await).await;
    ended(twins.ours.local("Shoot", "auto"), "1.27.6", "Succeeded").await;
    ended(twins.ours.local("Shoot", "forced"), "1.27.4", "Succeeded").await;
    assert_eq!(twins.ours.local("Shoot", "nginx").get().await["spec"]["addons"]["nginxIngress"]["enabled"], false);

    twins.play("Kubernetes expires", async |garden| garden.expire("/kubernetes/versions", "1.27.4").await).await;
    let window = json!({"spec": {"maintenance": {"timeWindow": Garden::window(0)}}});
    twins
        .play("maintenance is requested again, and a window opens", async |garden| {
            maintain(garden, &["forced", "inheriting", "postponing"]).await;
            garden.local("Shoot", "permissive").patch(window.clone()).await;
        })
        .await;
    for name in ["forced", "inheriting", "permissive"] {
        ended(twins.ours.local("Shoot", name), "1.27.6", "Succeeded").await;
    }
    assert_eq!(twins.ours.local("Shoot", "postponing").get().await["spec"]["kubernetes"]["version"], "1.27.4");
    twins.has_exercised(&["shoot-maintenance", "namespacedcloudprofile"]);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_forced_update_fails_until_the_profile_offers_a_way() {
    let twins = Twins::start(json!({})).await;
    let offer = async |garden: &Garden, versions: Value, constraint: &str| {
        let mut spec = garden.profile.get().await["spec"].take();
        spec["kubernetes"]["versions"] = versions;
        spec["machineImages"][0]["versions"][1]["kubeletVersionConstraint"] = json!(constraint);
        garden.profile.patch(json!({"spec": spec})).await;
    };
    let expired = json!({"version": "1.33.1", "expirationDate": ago(60)});
    let with_next = json!([{"version": "1.35.0"}, {"version": "1.34.2"}, expired]);
    twins
        .play("a version expires without a successor", async |garden| {
            offer(garden, json!([{"version": "1.35.0"}, {"version": "1.33.1"}]), ">= 1.27").await;
            let kubelet = json!({"featureGates": {"DevicePluginCDIDevices": true, "GracefulNodeShutdown": true}});
            let spec = json!({"spec": {"kubernetes": {"version": "1.33.1", "kubelet": kubelet}}});
            garden.shoot("refused", merged(manual(), &spec)).await;
            let pools = json!({"spec": {"provider": {"workers": [garden.pool("a", "1.2.0")]}}});
            garden.shoot("b", merged(merged(manual(), &spec), &pools)).await;
            offer(garden, json!([{"version": "1.35.0"}, expired]), ">= 1.27").await;
        })
        .await;
    twins.play("maintenance finds no version", async |garden| maintain(garden, &["b"]).await).await;
    ended(twins.ours.local("Shoot", "b"), "1.33.1", "Failed").await;
    twins.play("a successor is offered", async |garden| offer(garden, with_next.clone(), "< 1.34").await).await;
    twins.play("maintenance replaces the binding too", async |garden| maintain(garden, &["b"]).await).await;
    ended(twins.ours.local("Shoot", "b"), "1.34.2", "Succeeded").await;
    twins.play("an image allows no newer kubelet", async |garden| maintain(garden, &["refused"]).await).await;
    ended(twins.ours.local("Shoot", "refused"), "1.33.1", "Failed").await;
    twins.has_exercised(&["shoot-maintenance"]);
}

/// The refusal is the real server's answer to a wrong edit, which the proxy then gives to the maintenance.
#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn the_report_has_gardeners_explanation_and_none_of_the_values() {
    let garden = Garden::new().await;
    let shoot = garden.shoot("a", json!({})).await;
    let pool = merged(garden.pool("a", "1.1.0"), &json!({"minimum": 3, "labels": {"key": "private value"}}));
    let window = json!({"begin": "010203+0000", "end": "010204+0000"});
    let edit = json!({"spec": {"provider": {"workers": [pool]}, "maintenance": {"timeWindow": window}}});
    let request = http::Request::builder().method(Method::PATCH).uri(shoot.path());
    let request = request.header(CONTENT_TYPE, "application/merge-patch+json").body(edit.to_string().into_bytes());
    let Err(kube::Error::Api(status)) = garden.kube.client.request::<Value>(request.unwrap()).await else {
        panic!("Gardener has accepted the edit");
    };
    let values = ["private value", "1000000000"];
    assert!(values.iter().all(|value| status.message.contains(value)), "{status:?}");

    shoot.annotate(OPERATION, "maintain").await;
    let _refusal = garden.proxy.answer(&format!("PATCH {}?", shoot.path()), status.code, &json!(status));
    let _server = garden.serve("shoot-maintenance").await;
    let reason = shoot.gets("/status/lastMaintenance/failureReason").await.to_string();
    assert!(["time window must not be", "a valid label must"].iter().all(|words| reason.contains(words)), "{reason}");
    assert!(!values.iter().any(|value| reason.contains(value)), "{reason}");
}
