//! Controller `mcm`, and above all what it must not do.

use serde_json::{Value, json};

use crate::{
    mcm::MELTDOWN,
    support::{Fleet, Object, operation},
};

const MCM: [&str; 2] = ["--controllers", "mcm"];

fn replicas(count: i32) -> Value {
    json!({"spec": {"replicas": count}})
}

fn asleep() -> Value {
    json!({"spec": {"hibernation": {"enabled": true}}, "status": {"hibernated": true}})
}

fn during(r#type: &str) -> Value {
    json!({"status": {"lastOperation": operation(r#type, "Processing")}})
}

async fn protect(mcm: &Object) {
    mcm.patch(json!({"metadata": {"annotations": {MELTDOWN: ""}}, "spec": {"replicas": 0}})).await;
}

#[tokio::test]
async fn it_follows_hibernation_and_creates_no_deployment() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", asleep()).await;
    let bare = fleet.shoot("bare", json!({})).await;
    let mcm = shoot.mcm(1).await;
    let server = fleet.serve(&MCM).await;
    mcm.becomes(replicas(0)).await;
    assert!(shoot.shoot.event("McmScaled").await.contains("hibernated"));

    shoot.shoot.patch(json!({"spec": {"hibernation": {"enabled": false}}})).await;
    mcm.becomes(replicas(1)).await;
    server.concludes("mcm", "bare", "no Deployment").await;
    assert!(fleet.proxy.writes().iter().all(|write| !write.contains(&bare.control_plane)));
}

/// Scenario: MCM started too early in a restore, and took live nodes for orphans.
#[tokio::test]
async fn it_stops_mcm_until_machines_are_restored() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", during("Restore")).await;
    let mcm = shoot.mcm(1).await;
    let _server = fleet.serve(&MCM).await;
    mcm.becomes(replicas(0)).await;
    shoot.machine_deployment("pool", 2, 2).await;
    mcm.becomes(replicas(1)).await;
}

#[tokio::test]
async fn it_keeps_the_workers_scale_up_in_a_restore() {
    let fleet = Fleet::new().await;
    let with_machines = fleet.shoot("a", during("Restore")).await;
    let without = fleet.shoot("b", during("Restore")).await;
    let deployments = [with_machines.mcm(0).await, without.mcm(0).await];
    let server = fleet.serve(&MCM).await;

    // MCM has not run yet, so no MachineDeployment reports a machine.
    with_machines.machine_deployment("pool", 2, 0).await;
    without.worker(during("Restore")).await;
    for (mcm, name) in deployments.iter().zip(["a", "b"]) {
        mcm.patch(replicas(1)).await;
        server.concludes("mcm", name, "at 1. During a restore only the Worker starts MCM").await;
    }
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}

#[tokio::test]
async fn it_decides_again_from_live_objects_when_its_cache_is_behind() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", during("Restore")).await;
    let mcm = shoot.mcm(1).await;
    let live_read = fleet.proxy.hold(&format!("GET {}", mcm.path()));
    let _frozen_cache = fleet.proxy.hold("machinedeployments?&watch=true");
    let server = fleet.serve(&MCM).await;
    live_read.reached().await;
    shoot.machine_deployment("pool", 2, 2).await;
    live_read.lift();
    server.concludes("mcm", "a", "at 1. The MachineDeployments report 2").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}

#[tokio::test]
async fn it_starts_mcm_once_a_restore_has_succeeded() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", during("Restore")).await;
    let mcm = shoot.mcm(0).await;
    let server = fleet.serve(&MCM).await;
    server.concludes("mcm", "a", "at 0").await;
    shoot.set_operation("Restore", "Succeeded").await;
    mcm.becomes(replicas(1)).await;
}

#[tokio::test]
async fn it_keeps_the_workers_scale_down_at_the_end_of_hibernation() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({"spec": {"hibernation": {"enabled": true}}})).await;
    let mcm = shoot.mcm(1).await;
    let pool = shoot.machine_deployment("pool", 0, 2).await;
    let server = fleet.serve(&MCM).await;
    pool.set_status(json!({"replicas": 0})).await;
    mcm.patch(replicas(0)).await;
    server.concludes("mcm", "a", "at 0. The machines are gone").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}

/// Scenario: a wake-up failed, the Shoot was hibernated again, and its machines were left behind.
#[tokio::test]
async fn existing_machines_outrank_hibernation() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", asleep()).await;
    let mcm = shoot.mcm(0).await;
    let pool = shoot.machine_deployment("pool", 1, 0).await;
    let server = fleet.serve(&MCM).await;
    server.concludes("mcm", "a", "at 0. The Shoot is hibernated").await;
    pool.set_status(json!({"replicas": 1})).await;
    mcm.becomes(replicas(1)).await;
}

/// Scenario: a Shoot was hibernated while it was still being created.
#[tokio::test]
async fn created_asleep_means_zero_only_without_machines() {
    let fleet = Fleet::new().await;
    let creating = crate::support::merged(during("Create"), &json!({"spec": {"hibernation": {"enabled": true}}}));
    let empty = fleet.shoot("a", creating.clone()).await;
    let started = fleet.shoot("b", creating).await;
    started.machine_deployment("pool", 1, 1).await;
    let idle = empty.mcm(1).await;
    let busy = started.mcm(1).await;
    let server = fleet.serve(&MCM).await;
    idle.becomes(replicas(0)).await;
    server.concludes("mcm", "b", "at 1").await;
    assert_eq!(busy.get().await["spec"]["replicas"], 1);
}

/// Scenario: a reconcile undid meltdown protection.
#[tokio::test]
async fn it_leaves_a_deployment_that_the_watchdog_holds() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.machine_deployment("pool", 3, 3).await;
    let mcm = shoot.mcm(1).await;
    let server = fleet.serve(&MCM).await;
    protect(&mcm).await;
    server.concludes("mcm", "a", "at 0. dependency-watchdog").await;
    // A restore stays the last operation until the next reconciliation.
    shoot.set_operation("Restore", "Succeeded").await;
    server.concludes("mcm", "a", "at 0. dependency-watchdog holds").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);

    mcm.patch(json!({"metadata": {"annotations": {MELTDOWN: null}}})).await;
    mcm.becomes(replicas(1)).await;
}

/// Scenario: hibernation or deletion hung, because it needed an MCM that was down.
#[tokio::test]
async fn hibernation_and_deletion_bring_mcm_up() {
    let fleet = Fleet::new().await;
    let protected = fleet.shoot("a", json!({})).await;
    let sleeping = fleet.shoot("b", asleep()).await;
    protected.machine_deployment("pool", 3, 3).await;
    let held = protected.mcm(0).await;
    let stopped = sleeping.mcm(0).await;
    protect(&held).await;
    let _server = fleet.serve(&MCM).await;

    protected.shoot.patch(json!({"spec": {"hibernation": {"enabled": true}}})).await;
    held.becomes(json!({"metadata": {"annotations": {MELTDOWN: ""}}, "spec": {"replicas": 1}})).await;
    sleeping.shoot.patch(json!({"metadata": {"finalizers": ["gardener.cloud/test"]}})).await;
    sleeping.shoot.delete().await;
    stopped.becomes(replicas(1)).await;
}

/// Scenario: after a migration the old seed's MCM kept deleting nodes.
#[tokio::test]
async fn the_old_seed_never_raises_mcm() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({"spec": {"seedName": "other"}})).await;
    shoot.machine_deployment("pool", 3, 3).await;
    shoot.mcm(0).await;
    let server = fleet.serve(&MCM).await;
    server.concludes("mcm", "a", "at 0. The Shoot is moving").await;
    shoot.shoot.set_status(json!({"seedName": "other", "lastOperation": operation("Restore", "Succeeded")})).await;
    server.concludes("mcm", "a", "no control plane on this seed").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}
