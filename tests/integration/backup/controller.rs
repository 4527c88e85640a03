//! Controller `shoot-state`.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tonic::Code;

use crate::{
    backup::{incompressible, saved_machines},
    support::{Fleet, Protocol, condition, eventually, operation},
};

const SHOOT_STATE: [&str; 2] = ["--controllers", "shoot-state"];

pub fn saved_hours_ago(hours: i64) -> Value {
    let stamp = format!("{:.0}", Timestamp::now() - SignedDuration::from_hours(hours));
    json!({"metadata": {"annotations": {"gardener.cloud/timestamp": stamp}}, "spec": {}})
}

fn holds_the_secret() -> Value {
    json!({"spec": {"gardener": [{"name": "ca"}]}})
}

#[tokio::test]
async fn it_backs_up_again_each_period() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "key").await;
    let config = fleet.file("config.yaml", "controllers:\n  shootState:\n    syncPeriod: 1s\n");
    let _server = fleet.serve(&["--controllers", "shoot-state", "--config", &config]).await;
    let first = shoot.state.becomes(holds_the_secret()).await;

    let stamp = |state: &Value| state["metadata"]["annotations"].clone();
    eventually(async || {
        (stamp(&shoot.state.get().await) != stamp(&first)).then_some(()).ok_or("a new timestamp".into())
    })
    .await;
    shoot.pool("pool", 1).await;
    eventually(async || {
        let state = shoot.state.becomes(json!({"spec": {"gardener": [{}, {}]}})).await;
        (saved_machines(&state) == json!({"pool": ["pool-0"]})).then_some(()).ok_or("the machine".into())
    })
    .await;
}

#[tokio::test]
async fn each_kind_of_change_is_saved_and_a_burst_is_folded() {
    let fleet = Fleet::new().await;
    let (shoot, bystander) = (fleet.shoot("a", json!({})).await, fleet.shoot("b", json!({})).await);
    let (secret, pool) = (shoot.secret("ca", "key").await, shoot.pool("pool", 1).await);
    let (extension, healthy) =
        (shoot.extension("dns", json!({})).await, bystander.extension("dns", json!({"state": {}})).await);
    let others = bystander.pool("pool", 1).await;
    let server = fleet.serve(&SHOOT_STATE).await;
    for name in ["a", "b"] {
        server.concludes("shoot-state", name, "was taken").await;
    }
    healthy.set_status(json!({"conditions": [condition("ControlPlaneHealthy", "True")]})).await;
    others[2].set_status(json!({"currentStatus": {"phase": "Unknown"}})).await;
    bystander.add("v1", "Secret", "unlabelled", json!({})).await;

    secret.patch(json!({"data": {"key": "bmV3"}})).await;
    shoot.state.becomes(json!({"spec": {"gardener": [{"data": {"data": {"key": "bmV3"}}}, {}]}})).await;
    shoot.machine("pool-1", &pool[1], json!({})).await;
    eventually(async || {
        let saved = saved_machines(&shoot.state.get().await);
        (saved == json!({"pool": ["pool-0", "pool-1"]})).then_some(()).ok_or(saved.to_string())
    })
    .await;
    let (earlier, began) = (fleet.proxy.writes().len(), Timestamp::now());
    for round in 1..=40 {
        extension.set_status(json!({"state": {"round": round}})).await;
    }
    let folds = usize::try_from(Timestamp::now().duration_since(began).as_secs() / 2).unwrap() + 2;
    shoot.state.becomes(json!({"spec": {"extensions": [{"state": {"round": 40}}]}})).await;
    assert!(fleet.proxy.writes().len() - earlier <= folds);
    extension.delete().await;
    shoot.state.becomes(json!({"spec": {"extensions": null}})).await;
    assert_eq!(server.reconciles("shoot-state", "b").len(), 1, "nothing that a backup holds has changed");
}

#[tokio::test]
async fn a_lost_key_is_not_saved_but_a_rotation_is() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let (old, etcd) = (shoot.secret("ca", "old").await, shoot.secret("ca-etcd", "key").await);
    let server = fleet.serve(&SHOOT_STATE).await;
    server.concludes("shoot-state", "a", "was taken").await;
    let labels = json!({"persist": "true", "name": "ca", "last-rotation-initiation-time": "1700000000"});
    shoot.add("v1", "Secret", "ca-new", json!({"metadata": {"labels": labels}, "data": {"key": "bmV3"}})).await;
    old.delete().await;
    let rotated = shoot.state.becomes(json!({"spec": {"gardener": [{"name": "ca-etcd"}, {"name": "ca-new"}]}})).await;

    etcd.patch(json!({"metadata": {"labels": {"persist": null}}})).await;
    assert!(shoot.shoot.event("WouldDropSecrets").await.contains("lost ca-etcd"));
    server.concludes("shoot-state", "a", "lost ca-etcd").await;
    let metrics = server.get("/metrics").await.text().await.unwrap();
    assert!(metrics.contains(r#"reconcile_warnings_total{controller="shoot-state",reason="WouldDropSecrets"}"#));
    assert_eq!(shoot.state.get().await, rotated);
    server.api(Protocol::Rest).ok("CreateBackup", shoot.with(&json!({"force": true}))).await;
    shoot.state.becomes(json!({"spec": {"gardener": [{"name": "ca-new"}]}})).await;
}

/// Scenario: backups were missing on purpose, or left behind.
#[tokio::test]
async fn it_writes_what_is_overdue_and_leaves_the_rest() {
    let fleet = Fleet::new().await;
    let mut shoots = Vec::new();
    for (name, hours) in [("overdue", 13), ("recent", 1), ("orphan", 13)] {
        let shoot = fleet.shoot(name, json!({})).await;
        shoot.state.clone().create(saved_hours_ago(hours)).await;
        shoots.push(shoot);
    }
    shoots[2].shoot.delete().await;
    let server = fleet.serve(&SHOOT_STATE).await;
    server.concludes("shoot-state", "overdue", "was taken").await;
    server.concludes("shoot-state", "recent", "unchanged").await;
    server.api(Protocol::Rest).fails("CreateBackup", shoots[2].key.clone(), Code::NotFound, "").await;
    assert_eq!(fleet.proxy.writes(), [format!("PATCH {}", shoots[0].state.path())]);

    shoots[1].state.delete().await;
    shoots[1].state.gets("/metadata/uid").await;
}

/// Scenario: backups were wrongly switched on for managed seeds.
#[tokio::test]
async fn it_is_off_on_a_managed_seed_and_at_concurrency_zero() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "key").await;
    let config = fleet.file("config.yaml", "controllers: {shootState: {concurrentSyncs: 0}}");
    let off = fleet.serve(&["--controllers", "shoot-state", "--config", &config]).await;
    off.process.line_with(&["controller is off", "shoot-state"]).await;

    let managed = fleet
        .kube
        .object("seedmanagement.gardener.cloud/v1alpha1", "ManagedSeed", "garden", &fleet.id)
        .create(json!({}))
        .await;
    let server = fleet.serve(&SHOOT_STATE).await;
    server.concludes("shoot-state", "a", "not expected on a managed seed").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);

    managed.delete().await;
    shoot.state.becomes(holds_the_secret()).await;
    assert_eq!(off.reconciles("shoot-state", "a"), [""; 0]);
}

/// Scenario: the periodic backup raced the migration.
#[tokio::test]
async fn it_waits_out_a_migration() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "key").await;
    shoot.state.clone().create(saved_hours_ago(13)).await;
    let collecting = fleet.proxy.hold(&format!("{}/secrets", shoot.control_plane));
    let server = fleet.serve(&SHOOT_STATE).await;
    collecting.reached().await;
    shoot.shoot.set_status(json!({"lastOperation": operation("Migrate", "Processing")})).await;
    collecting.lift();
    server.concludes("shoot-state", "a", "it is migrating").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);

    shoot.set_operation("Restore", "Succeeded").await;
    shoot.state.becomes(holds_the_secret()).await;
}

#[tokio::test]
async fn it_needs_a_hand_over_where_a_backup_on_demand_does_not() {
    let fleet = Fleet::new().await;
    let (periodic, manual) = (fleet.shoot("a", json!({})).await, fleet.shoot("b", json!({})).await);
    periodic.secret("ca", "key").await;
    let lease = fleet.gardenlet_lease(Timestamp::now()).await;
    let server = fleet.serve(&SHOOT_STATE).await;
    server.concludes("shoot-state", "a", "a gardenlet owns seed").await;
    server.api(Protocol::Rest).ok("CreateBackup", manual.key.clone()).await;
    assert_eq!(periodic.state.try_get().await, None);

    lease.patch(json!({"metadata": {"annotations": {"espalier.dev/hand-over": "shoot-state"}}})).await;
    periodic.state.becomes(holds_the_secret()).await;
}

/// Scenario: a state that was too large was tried again and again.
#[tokio::test]
async fn a_refusal_becomes_an_event_and_is_not_retried_at_once() {
    let fleet = Fleet::new().await;
    let (large, emptied) = (fleet.shoot("large", json!({})).await, fleet.shoot("emptied", json!({})).await);
    for name in ["dns", "other"] {
        large.extension(name, json!({"state": {"entries": incompressible(840_000)}})).await;
    }
    emptied.state.clone().create(json!({"spec": {"gardener": [{"name": "ca", "type": "secret"}]}})).await;
    let server = fleet.serve(&SHOOT_STATE).await;
    assert!(large.shoot.event("TooLarge").await.contains("Extension dns"));
    assert!(emptied.shoot.event("WouldDropSecrets").await.contains("force"));

    let later = fleet.shoot("later", json!({})).await;
    later.state.gets("/metadata/uid").await;
    assert_eq!(server.reconciles("shoot-state", "large").len(), 1);
    assert_eq!(fleet.proxy.writes().len(), 1);
}
