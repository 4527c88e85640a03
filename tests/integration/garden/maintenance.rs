//! Controller `shoot-maintenance`.

use serde_json::{Value, json};

use super::{OPERATION, annotated};
use crate::support::{Garden, Object, Protocol, ago, assert_includes, merged};

const NAME: &str = "shoot-maintenance";

fn reported(state: &str) -> Value {
    json!({"status": {"lastMaintenance": {"state": state}}})
}

fn at_version(version: &str) -> Value {
    json!({"spec": {"kubernetes": {"version": version}}})
}

fn manual() -> Value {
    json!({"spec": {"maintenance": {"autoUpdate": {"kubernetesVersion": false, "machineImageVersion": false}}}})
}

/// Edits the profile, as Gardener admits no Shoot on a version that has expired already.
async fn expire(profile: &Object, list: &str, version: &str) {
    let mut spec = profile.get().await["spec"].take();
    let releases = spec.pointer_mut(list).unwrap().as_array_mut().unwrap();
    releases.iter_mut().find(|it| it["version"] == version).unwrap()["expirationDate"] = json!(ago(60));
    profile.patch(json!({"spec": spec})).await;
}

/// Scenario: nobody can tell what maintenance will do, and a restart repeats it.
#[tokio::test]
async fn the_run_agrees_with_the_preview_changes_only_versions_and_is_not_repeated() {
    let garden = Garden::new().await;
    let unmodelled = json!({
        "labels": {"a": "b"},
        "taints": [{"key": "a", "effect": "NoSchedule"}],
        "providerConfig": {"deep": [{"n": 1}]},
    });
    let pools = [
        merged(garden.pool("a", "1.1.0"), &unmodelled),
        merged(garden.pool("b", "1.2.0"), &json!({"kubernetes": {"version": "1.27.4"}})),
    ];
    let spec =
        json!({"purpose": "testing", "provider": {"workers": pools}, "maintenance": {"timeWindow": Garden::window(0)}});
    let shoot = garden.shoot("a", merged(json!({"spec": spec}), &annotated("own", "kept"))).await;
    let outside = garden.shoot("outside", json!({})).await;
    let key = json!({"namespace": garden.namespace, "name": "a"});
    let preview = garden.serve("csr").await.api(Protocol::Rest).ok("GetMaintenancePreview", key.clone()).await;
    let change =
        |target: &str, to: &str| json!({"target": target, "to": to, "cause": "VERSION_CHANGE_CAUSE_AUTO_UPDATE"});
    let changes = [change("kubernetes", "1.27.6"), change("image/a", "1.2.0"), change("kubernetes/b", "1.27.6")];
    assert_includes(&preview, &json!({"due": true, "changes": changes}));

    let mut expected = shoot.get().await["spec"].take();
    expected["kubernetes"]["version"] = "1.27.6".into();
    expected["provider"]["workers"][0]["machine"]["image"]["version"] = "1.2.0".into();
    expected["provider"]["workers"][1]["kubernetes"]["version"] = "1.27.6".into();
    let server = garden.serve(NAME).await;
    let after = shoot.becomes(reported("Succeeded")).await;
    assert_eq!(after["spec"], expected);
    let tasks = "deployInfrastructure,deployDNSRecordInternal,deployDNSRecordExternal,deployDNSRecordIngress,\
                 restartControlPlanePods";
    assert_includes(
        &after["metadata"]["annotations"],
        &json!({OPERATION: "reconcile", "shoot.gardener.cloud/tasks": tasks, "own": "kept"}),
    );
    assert!(shoot.event("MachineImageVersionMaintenance").await.contains("1.1.0 to 1.2.0, because automatic updates"));
    shoot.event("KubernetesVersionMaintenance").await;
    server.concludes(NAME, "outside", "not due").await;
    assert_eq!(garden.writes_to(&outside), [""; 0]);

    drop(server);
    let writes = garden.writes_to(&shoot);
    shoot.set_status(json!({"lastMaintenance": null})).await;
    let server = garden.serve(NAME).await;
    server.concludes(NAME, "a", "not due").await;
    assert_eq!(garden.writes_to(&shoot), writes);
    assert_eq!(server.api(Protocol::Rest).ok("GetMaintenancePreview", key).await["due"], false);
}

/// Scenario: one healthy pool hides an expired one.
#[tokio::test]
async fn a_request_forces_only_the_pool_that_has_expired() {
    let garden = Garden::new().await;
    let old = garden.pool("old", "1.0.0");
    let good = garden.pool("good", "1.1.0");
    let with = |pools: [&Value; 2]| merged(manual(), &json!({"spec": {"provider": {"workers": pools}}}));
    let shoots = [garden.shoot("first", with([&old, &good])).await, garden.shoot("last", with([&good, &old])).await];
    expire(&garden.profile, "/machineImages/0/versions", "1.0.0").await;
    let server = garden.serve(NAME).await;
    for (shoot, images) in shoots.iter().zip([["1.2.0", "1.1.0"], ["1.1.0", "1.2.0"]]) {
        server
            .api(Protocol::Grpc)
            .ok("MaintainShoot", json!({"namespace": garden.namespace, "name": shoot.name}))
            .await;
        let after = shoot.becomes(reported("Succeeded")).await;
        let pools = images.map(|version| json!({"machine": {"image": {"version": version}}}));
        assert_includes(&after, &merged(at_version("1.27.4"), &json!({"spec": {"provider": {"workers": pools}}})));
        assert!(after["status"]["lastMaintenance"]["description"].as_str().unwrap().contains("1.0.0 has expired"));
        assert_ne!(after["metadata"]["annotations"][OPERATION], "maintain");
    }
}

#[tokio::test]
async fn an_update_that_is_refused_is_reported_and_one_that_is_cut_short_is_finished() {
    let garden = Garden::new().await;
    let shoot = garden.shoot("a", annotated(OPERATION, "maintain")).await;
    let denial = json!({
        "kind": "Status",
        "status": "Failure",
        "code": 403,
        "message": "admission webhook \"a\" denied the request: frozen",
    });
    let refusal = garden.proxy.answer(&format!("PATCH {}?", shoot.path()), 403, &denial);
    let server = garden.serve(NAME).await;
    let failed = shoot.becomes(merged(reported("Failed"), &at_version("1.27.4"))).await;
    assert!(failed["status"]["lastMaintenance"]["failureReason"].as_str().unwrap().contains("frozen"));
    assert!(shoot.event("MaintenanceFailed").await.contains("frozen"));
    drop(server);
    refusal.lift();

    let update = garden.proxy.hold(&format!("PATCH {}?", shoot.path()));
    let server = garden.serve(NAME).await;
    update.reached().await;
    let report = garden.proxy.fail(&format!("PATCH {}/status", shoot.path()), 500);
    update.lift();
    report.reached().await;
    drop(server);
    assert_includes(&shoot.get().await, &merged(reported("Processing"), &at_version("1.27.6")));
    report.lift();
    let _server = garden.serve(NAME).await;
    let finished =
        shoot.becomes(json!({"status": {"lastMaintenance": {"state": "Succeeded", "failureReason": null}}})).await;
    assert!(finished["status"]["lastMaintenance"]["description"].as_str().unwrap().contains("1.27.4 to 1.27.6"));
}

#[tokio::test]
async fn a_namespaced_profile_counts_and_never_its_parent() {
    let garden = Garden::new().await;
    let reference = json!({"kind": "NamespacedCloudProfile", "name": garden.id});
    let own = json!({"spec": {"cloudProfileName": null, "cloudProfile": reference}});
    // Gardener admits a Shoot only while its profile is there.
    let profile = garden.namespaced_profile(&garden.id, &garden.profile).await;
    let shoot = garden.shoot("a", merged(own, &manual())).await;
    shoot.annotate(OPERATION, "maintain").await;
    profile.delete().await;
    let extended = garden.profile.get().await["spec"].take();
    expire(&garden.profile, "/kubernetes/versions", "1.27.4").await;
    let server = garden.serve(NAME).await;
    assert!(shoot.event("MaintenanceFailed").await.contains("NamespacedCloudProfile"));
    let profile = profile.create(json!({"spec": {"parent": {"kind": "CloudProfile", "name": garden.id}}})).await;
    server.concludes(NAME, "a", "must not be empty").await;
    profile.patch(json!({"spec": {"volumeTypes": [{"name": "fast", "class": "premium"}]}})).await;
    profile.set_status(json!({"cloudProfileSpec": garden.profile.get().await["spec"], "observedGeneration": 1})).await;
    server.concludes(NAME, "a", "behind the spec").await;
    assert_eq!(garden.writes_to(&shoot), [""; 0]);

    profile.set_status(json!({"cloudProfileSpec": extended, "observedGeneration": 2})).await;
    server.has_said(NAME, "a", "was maintained").await;
    let after = shoot.get().await;
    // Gardener's API server takes the annotation away and raises the generation.
    assert!(after["metadata"]["annotations"][OPERATION] == "reconcile" || after["metadata"]["generation"] == 2);
    assert_includes(&after, &at_version("1.27.4"));
    assert_eq!(after["status"]["lastMaintenance"], Value::Null);
}

#[tokio::test]
async fn a_forced_update_leaves_a_shoot_that_its_new_version_accepts() {
    let garden = Garden::new().await;
    let offer = async |versions: Value| {
        garden.profile.patch(json!({"spec": {"kubernetes": {"versions": versions}}})).await;
    };
    let gates = json!({"DevicePluginCDIDevices": true, "GracefulNodeShutdown": true});
    let outdated = json!({"spec": {"kubernetes": {"version": "1.33.1", "kubelet": {"featureGates": gates}}}});
    offer(json!([{"version": "1.35.0"}, {"version": "1.33.1"}])).await;
    let (shoot, second) = (garden.shoot("a", outdated.clone()).await, garden.shoot("b", outdated).await);
    let expired = json!({"version": "1.33.1", "expirationDate": ago(60)});
    offer(json!([{"version": "1.35.0"}, expired])).await;
    shoot.annotate(OPERATION, "maintain").await;
    let _server = garden.serve(NAME).await;
    let stuck = shoot.becomes(merged(reported("Failed"), &at_version("1.33.1"))).await;
    assert!(stuck["status"]["lastMaintenance"]["failureReason"].as_str().unwrap().contains("1.33.1 has expired"));

    offer(json!([{"version": "1.35.0"}, {"version": "1.34.2"}, expired])).await;
    shoot.annotate(OPERATION, "maintain").await;
    let gates = json!({"DevicePluginCDIDevices": null, "GracefulNodeShutdown": true});
    let kubernetes = json!({"version": "1.34.2", "kubelet": {"featureGates": gates}});
    let migrated = json!({"spec": {
        "kubernetes": kubernetes, "secretBindingName": null, "credentialsBindingName": "force-migrated-cloud",
    }});
    shoot.becomes(migrated.clone()).await;
    second.annotate(OPERATION, "maintain").await;
    second.becomes(migrated).await;
    let credentials = json!({"apiVersion": "v1", "kind": "Secret", "namespace": garden.namespace, "name": "cloud"});
    let binding = garden.local("CredentialsBinding", "force-migrated-cloud").get().await;
    assert_includes(&binding, &json!({"credentialsRef": credentials, "provider": {"type": garden.id}}));
}
