//! Controller `shoot-state`.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tonic::Code;

use crate::{
    backup::{incompressible, saved_machines},
    support::{Fleet, Protocol, eventually, operation},
};

const SHOOT_STATE: [&str; 2] = ["--controllers", "shoot-state"];

fn saved_hours_ago(hours: i64) -> Value {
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

/// Scenario: backups were missing on purpose, or left behind.
#[tokio::test]
async fn it_writes_what_is_overdue_and_leaves_the_rest() {
    let fleet = Fleet::new().await;
    let mut shoots = Vec::new();
    for (name, hours) in [("overdue", 13), ("recent", 1), ("orphan", 13)] {
        let shoot = fleet.shoot(name, json!({})).await;
        shoot.secret("ca", "key").await;
        shoot.state.clone().create(saved_hours_ago(hours)).await;
        shoots.push(shoot);
    }
    shoots[2].shoot.delete().await;
    let server = fleet.serve(&SHOOT_STATE).await;
    shoots[0].state.becomes(holds_the_secret()).await;
    server.concludes("shoot-state", "recent", "not due").await;
    server.api(Protocol::Rest).fails("CreateBackup", shoots[2].key.clone(), Code::NotFound, "").await;
    assert_eq!(fleet.proxy.writes(), [format!("PATCH {}", shoots[0].state.path())]);

    shoots[1].state.delete().await;
    shoots[1].state.becomes(holds_the_secret()).await;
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
    later.state.becomes(json!({})).await;
    assert_eq!(server.reconciles("shoot-state", "large").len(), 1);
    assert_eq!(fleet.proxy.writes().len(), 1);
}
