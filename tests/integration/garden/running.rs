//! What all garden controllers share: their list, metrics, limits, retries and silence.

use serde_json::{Value, json};

use super::{annotated, held_by};
use crate::support::{Garden, PROTOCOLS, Protocol, Server, ago, assert_includes, condition, eventually};

const ALL: &str = "garden,project-stale,shoot-quota";

#[tokio::test]
async fn the_group_leaves_out_what_deletes_and_zero_workers_switch_one_off() {
    let garden = Garden::new().await;
    let server = garden.serve_with("garden", json!({"quota": {"concurrentSyncs": 0}})).await;
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let list = api.ok("ListControllers", json!({})).await;
        let names: Vec<&str> =
            list["controllers"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
        assert_eq!(
            names.join(" "),
            "bastion cloudprofile controllerdeployment controllerdeployment-reference controllerregistration \
             credentialsbinding csr exposureclass extension-clusterrole managedseedset namespacedcloudprofile plant \
             project project-activity \
             project-resourcequota quota secretbinding seed-extensions seed-lifecycle seed-reference seed-secrets \
             shoot-conditions shoot-hibernation shoot-maintenance shoot-migration shoot-reference shoot-retry \
             shoot-status-label shootstate-finalizer"
        );
        let quota = names.iter().position(|name| *name == "quota").unwrap();
        assert_includes(&list["controllers"][quota], &json!({"state": "CONTROLLER_STATE_OFF", "workers": 0}));
        let first = api.ok("ListControllers", json!({"pageSize": names.len() - 1})).await;
        let rest = api.ok("ListControllers", json!({"pageToken": first["nextPageToken"]})).await;
        assert_includes(&rest, &json!({"controllers": [{"name": names.last()}], "totalSize": names.len()}));
    }
}

#[tokio::test]
async fn work_waits_for_a_worker_and_a_failure_is_shown_and_retried() {
    let garden = Garden::new().await;
    let mut quotas = Vec::new();
    for name in ["a", "b", "c", "d", "e"] {
        quotas.push(garden.quota(name, None).await);
    }
    let failure = garden.proxy.fail(&format!("PATCH {}", quotas[4].path()), 500);
    let hold = garden.proxy.hold("PATCH");
    let server = garden.serve_with("quota", json!({"quota": {"concurrentSyncs": 2}})).await;
    let api = server.api(Protocol::Rest);
    let shows =
        async |expected: Value| api.shows("ListControllers", json!({}), json!({"controllers": [expected]})).await;
    let metric = async |name: &str| {
        let text = server.get("/metrics").await.text().await.unwrap();
        assert!(!text.contains(&garden.id));
        let value =
            text.lines().find_map(|line| line.strip_prefix(&format!(r#"espalier_{name}{{controller="quota"}} "#)));
        value.unwrap_or_else(|| panic!("{name} in {text}")).parse::<u32>().unwrap()
    };

    shows(json!({"workers": 2, "activeWorkers": 2, "queueDepth": 3, "failing": 0, "lastError": null})).await;
    for (name, expected) in [("controller_workers", 2), ("controller_active_workers", 2), ("controller_queue_depth", 3)]
    {
        assert_eq!(metric(name).await, expected, "{name}");
    }
    hold.lift();
    assert!(quotas[4].event("ReconcileFailed").await.contains("cannot patch Quota"));
    shows(
        json!({"failing": 1, "lastError": {"namespace": garden.namespace, "name": "e", "reason": "ReconcileFailed"}}),
    )
    .await;
    failure.lift();
    quotas[4].becomes(held_by(&["gardener"])).await;
    shows(json!({"failing": 0, "queueDepth": 0, "lastError": {"name": "e"}})).await;
    assert!(metric("reconcile_retries_total").await >= 1 && metric("reconcile_duration_seconds_count").await >= 6);
}

/// Waits until the Seed has been looked at several times more, with no write and no work in between.
async fn settle(garden: &Garden, server: &Server) {
    eventually(async || {
        let (writes, looks) = (garden.proxy.all_writes(), server.reconciles("seed-lifecycle", &garden.id).len());
        let has_looked = async || server.reconciles("seed-lifecycle", &garden.id).len() >= looks + 10;
        eventually(async || has_looked().await.then_some(()).ok_or("more reconciles".into())).await;
        let list = server.api(Protocol::Rest).ok("ListControllers", json!({})).await;
        let is_idle = |it: &Value| {
            it["state"] != "CONTROLLER_STATE_STARTING"
                && [&it["activeWorkers"], &it["queueDepth"], &it["failing"]] == [0; 3]
        };
        let is_quiet =
            list["controllers"].as_array().unwrap().iter().all(is_idle) && garden.proxy.all_writes() == writes;
        is_quiet.then_some(()).ok_or(format!("{list} after {:?}", writes.last()))
    })
    .await;
}

/// Scenario: controllers spin while idle.
#[tokio::test]
async fn a_settled_garden_gets_no_write_from_a_restart_a_timer_or_a_heartbeat() {
    let garden = Garden::new().await;
    let quota = garden.quota("trial", Some(7)).await;
    garden.bind(&garden.namespace, "trial", &[&quota]).await;
    garden.bucket("").await;
    garden.garden_secret("-alerting", "alerting", json!({"stringData": {"auth_type": "none"}})).await;
    let member = json!({"kind": "Group", "name": "team", "role": "admin", "roles": ["extension:billing"]});
    garden.project.patch(json!({"spec": {"members": [member]}})).await;
    garden.seed.set_status(json!({"conditions": [condition("GardenletReady", "True")]})).await;
    let lease = garden.gardenlet_lease(ago(0)).await;
    let schedules = json!([{"start": ago(10).strftime("%M %H * * *").to_string()}]);
    let busy = json!({
        "spec": {"secretBindingName": "trial", "maintenance": {"timeWindow": Garden::window(0)}, "hibernation": {"schedules": schedules}},
        "status": {"lastHibernationTriggerTime": ago(60)},
    });
    let shoot = garden.shoot("busy", busy).await;
    let held = garden.quota("held", None).await;
    garden.bind(&garden.namespace, "held", &[&held]).await;
    held.patch(held_by(&["gardener"])).await;
    held.delete().await;

    let often = json!({"syncPeriod": "200ms"});
    let config = json!({
        "seed": {"syncPeriod": "200ms", "monitorPeriod": "1h"}, "seedExtensionsCheck": often, "seedBackupBucketsCheck": often,
        "shootQuota": often, "project": {"staleSyncPeriod": "200ms", "quotas": [{"config": {"spec": {"hard": {"count/secrets": 1000}}}}]},
    });
    let server = garden.serve_with(ALL, config.clone()).await;
    shoot.becomes(json!({"spec": {"hibernation": {"enabled": true}, "kubernetes": {"version": "1.27.6"}}})).await;
    settle(&garden, &server).await;
    drop(server);

    let writes = garden.proxy.all_writes().len();
    let server = garden.serve_with(ALL, config).await;
    settle(&garden, &server).await;
    lease.patch(json!({"spec": {"renewTime": format!("{:.6}", jiff::Timestamp::now())}})).await;
    garden.seed.set_status(json!({"kubernetesVersion": "v1.34.3"})).await;
    garden.project.patch(annotated("note", "unread")).await;
    shoot.set_status(json!({"lastOperation": {"progress": 99}})).await;
    settle(&garden, &server).await;
    assert_eq!(garden.proxy.all_writes()[writes..], [""; 0]);
}
