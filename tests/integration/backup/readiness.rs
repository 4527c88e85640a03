//! Whether the backups that anyone wrote can be relied on.

use serde_json::{Value, json};
use tonic::Code;

use super::{controller::saved_hours_ago, incompressible};
use crate::support::{CORE, Fleet, PROTOCOLS, Protocol, assert_includes, condition, merged, operation};

/// Scenario: backups were missing on purpose, or left behind.
#[tokio::test]
async fn fresh_overdue_not_expected_and_orphaned_are_told_apart() {
    let fleet = Fleet::new().await;
    let managed = format!("{}-managed", fleet.id);
    fleet
        .kube
        .object("seedmanagement.gardener.cloud/v1alpha1", "ManagedSeed", "garden", &managed)
        .create(json!({}))
        .await;
    fleet.shoot("a-managed", json!({"spec": {"seedName": managed}, "status": {"seedName": managed}})).await;
    fleet.shoot("b-new", json!({"status": {"lastOperation": operation("Create", "Processing")}})).await;
    fleet.shoot("c-none", json!({})).await;
    fleet.shoot("d-old", json!({})).await.state.create(saved_hours_ago(13)).await;
    fleet.kube.object(CORE, "ShootState", &fleet.namespace, "e-orphan").create(saved_hours_ago(1)).await;
    // As a gardenlet of v1.77 wrote it.
    let fresh = fleet.shoot("f-fresh", json!({})).await;
    fresh.pool("pool", 2).await;
    let machines =
        json!({"machineDeployments": {"pool": {"replicas": 1, "machines": [{"metadata": {"name": "pool-0"}}]}}});
    let old = json!({"gardener": [{"name": "ca", "type": "secret", "data": {"ca.key": "a2V5"}}], "extensions": [{"kind": "Worker", "name": "f-fresh", "state": machines}]});
    fresh.state.clone().create(merged(saved_hours_ago(1), &json!({"spec": old}))).await;

    let server = fleet.serve(&[]).await;
    let details = json!({"unsavedMachines": ["pool-1"], "saved": {"oldFormat": true, "largestEntries": [{"name": "Worker f-fresh"}, {}]}});
    let expected = [
        ("a-managed", "not-expected"),
        ("b-new", "not-expected"),
        ("c-none", "overdue"),
        ("d-old", "overdue"),
        ("e-orphan", "orphaned"),
        ("f-fresh", "fresh"),
    ];
    let rows = expected.map(|(name, freshness)| json!({"name": name, "freshness": freshness}));
    let (namespace, counts) =
        (json!({"namespace": fleet.namespace}), json!({"fresh": 1, "overdue": 2, "not-expected": 2, "orphaned": 1}));
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let list = api.shows("ListBackupReadiness", namespace.clone(), json!({"shoots": rows, "counts": counts})).await;
        assert_includes(&list["shoots"][5], &details);
        for row in &rows {
            assert_includes(
                &api.ok("GetBackupReadiness", merged(namespace.clone(), &json!({"name": row["name"]}))).await,
                row,
            );
        }
        assert_includes(
            &api.ok("GetBackupReadiness", fresh.key.clone()).await,
            &merged(details.clone(), &json!({"lostKeys": ["ca"]})),
        );
        let overdue = api.ok("ListBackupReadiness", json!({"seed": fleet.id, "freshness": "overdue"})).await;
        assert_includes(&overdue, &json!({"shoots": rows[2..4]}));
        api.fails("ListBackupReadiness", json!({"freshness": "stale"}), Code::InvalidArgument, "freshness").await;
    }
    assert_eq!(fleet.proxy.requests(&fresh.state.path()), 1 + 2 * 2, "a list reads an unchanged ShootState once");
    assert!(server.get("/metrics").await.text().await.unwrap().contains(r#"espalier_backups{freshness="overdue"}"#));
    assert!(server.cli(&["backups", "readiness", "-n", &fleet.namespace]).await.success().contains("old format"));

    let rule = json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["shootstates"], "verbs": ["list"]}]);
    let member = server.api(Protocol::Rest).with_token(Some(&fleet.user("member", &fleet.namespace, rule).await));
    member.shows("ListBackupReadiness", json!({}), json!({"shoots": rows, "counts": counts})).await;
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);
}

/// Scenario: the state was too large, and nobody knew until the migration.
#[tokio::test]
async fn a_migration_that_would_fail_is_known_beforehand() {
    let fleet = Fleet::new().await;
    let target = format!("{}-target", fleet.id);
    let seed = json!({"spec": {"backup": {}}, "status": {"gardener": {"version": "v1.149.3"}, "conditions": [condition("GardenletReady", "True")]}});
    fleet.kube.object(CORE, "Seed", "", &fleet.id).create(seed.clone()).await;
    let destination = fleet.kube.object(CORE, "Seed", "", &target).create(seed).await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "key").await;
    let server = fleet.serve(&[]).await;
    let (api, request) = (server.api(Protocol::Grpc), shoot.with(&json!({"targetSeed": target})));
    api.ok("CreateBackup", shoot.key.clone()).await;
    assert_eq!(api.ok("GetBackupReadiness", shoot.key.clone()).await["canMigrate"], Value::Null);
    api.shows("GetBackupReadiness", request.clone(), json!({"canMigrate": true, "obstacles": []})).await;

    let before = shoot.state.version().await;
    for (name, bytes) in [("dns", 1_000_000), ("other", 680_000)] {
        shoot.extension(name, json!({"state": {"entries": incompressible(bytes)}})).await;
    }
    let answer = api.ok("GetBackupReadiness", request).await;
    assert_includes(
        &answer,
        &json!({"freshness": "fresh", "canMigrate": false, "live": {"largestEntries": [{"name": "Extension dns"}, {}, {}]}}),
    );
    let ran = server.cli(&["backups", "readiness", "a", "-n", &fleet.namespace, "--target-seed", &target]).await;
    assert!(ran.code == 5 && ran.stdout.contains("shrink Extension dns"), "{}", ran.stdout);
    assert_eq!(shoot.state.version().await, before);

    destination.patch(json!({"spec": {"backup": null}})).await;
    let obstacle = format!("Seed {target} has no spec.backup, so etcd's data could not be moved");
    let request = json!({"namespace": fleet.namespace, "targetSeed": target});
    api.shows("ListBackupReadiness", request, json!({"shoots": [{"canMigrate": false, "obstacles": [obstacle]}]}))
        .await;
}

#[tokio::test]
async fn a_server_without_the_right_says_so_and_starts_no_watch() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&[]).await;
    let forbidden = fleet.proxy.fail("/shootstates", 403);
    server.api(Protocol::Rest).fails("ListBackupReadiness", json!({}), Code::Unavailable, "").await;
    let metrics = server.get("/metrics").await.text().await.unwrap();
    assert!(
        metrics.contains(r#"espalier_caches{cluster="garden",state="stale"} 0"#)
            && !metrics.contains("espalier_backups{")
    );
    forbidden.lift();
    let watching = fleet.serve(&["--watch-backups"]).await;
    assert!(watching.get("/metrics").await.text().await.unwrap().contains("espalier_backups{"));
}
