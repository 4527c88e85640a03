//! `--shadow`.

use serde_json::json;

use crate::support::{Fleet, Garden, Protocol, ago, assert_includes, eventually, operation};

#[tokio::test]
async fn shadows_write_nothing_beside_an_owner_and_report_only_what_it_leaves_undone() {
    let garden = Garden::new().await;
    garden.manager_lease("garden", ago(0)).await;
    garden.gardenlet_lease(ago(0)).await;
    let shoot = garden.shoot("a", json!({"status": {"lastOperation": operation("Reconcile", "Error")}})).await;
    let config = garden.file("config.yaml", "shadow: {gracePeriod: 1s}");
    let all = "garden,project-stale,shoot-quota,mcm,worker,worker-state,shoot-state,cluster-status";
    let server = Fleet::serve(&garden, &["--shadow", all, "--config", &config, "--read-only"]).await;
    let api = server.api(Protocol::Rest);

    let label = json!({"path": "/metadata/labels/shoot.gardener.cloud~1status", "after": "\"unhealthy\""});
    let write = json!({"controller": "shoot-status-label", "verb": "patch", "kind": "Shoot", "namespace": garden.namespace, "name": "a", "differences": [label]});
    let request = json!({"controller": "shoot-status-label"});
    api.shows("ListShadowWrites", request.clone(), json!({"writes": [write]})).await;
    let metric = async |count: usize| {
        let line = format!("espalier_shadow_writes{{controller=\"shoot-status-label\"}} {count}");
        server.get("/metrics").await.text().await.unwrap().contains(&line).then_some(()).ok_or(line)
    };
    metric(1).await.unwrap();
    assert!(server.cli(&["get", "shadow-writes"]).await.success().contains("shoot-status-label"));

    // The real controller gets there.
    shoot.patch(json!({"metadata": {"labels": {"shoot.gardener.cloud/status": "unhealthy"}}})).await;
    api.shows("ListShadowWrites", request, json!({"writes": [], "pending": 0})).await;
    eventually(async || metric(0).await).await;

    let controllers = api.ok("ListControllers", json!({})).await["controllers"].take();
    for controller in controllers.as_array().unwrap() {
        assert_includes(controller, &json!({"shadow": true}));
        assert_ne!(controller["state"], "CONTROLLER_STATE_REFUSED");
    }
    assert_eq!(garden.proxy.all_writes(), [""; 0]);
}

#[tokio::test]
async fn a_new_object_shows_its_content_but_no_secret() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "private-key").await;
    let config = fleet.file("config.yaml", "shadow: {gracePeriod: 1s}");
    let server = fleet.serve(&["--shadow", "shoot-state", "--config", &config]).await;
    let fields = json!([
        {"path": "/metadata/annotations/gardener.cloud~1timestamp", "before": null},
        {"path": "/spec/gardener", "before": null, "after": "\"(withheld)\""},
    ]);
    let write = json!({"verb": "create", "kind": "ShootState", "differences": fields, "omittedDifferenceCount": 0});
    server.api(Protocol::Rest).shows("ListShadowWrites", json!({}), json!({"writes": [write]})).await;
}

#[tokio::test]
async fn a_difference_within_the_grace_period_is_only_pending() {
    let garden = Garden::new().await;
    garden.shoot("a", json!({})).await;
    let config = garden.file("config.yaml", "shadow: {gracePeriod: 1h}");
    let server = Fleet::serve(&garden, &["--shadow", "shoot-status-label", "--config", &config]).await;
    server.api(Protocol::Grpc).shows("ListShadowWrites", json!({}), json!({"writes": [], "pending": 1})).await;
}
