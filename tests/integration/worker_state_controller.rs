//! Controller `worker-state`.

use serde_json::{Value, json};

use crate::{
    backup::machine_names,
    support::{Fleet, Object, assert_includes, eventually, operation},
};

const WORKER_STATE: [&str; 2] = ["--controllers", "worker-state"];

async fn comes_to_hold(worker: &Object, expected: Value) -> Value {
    eventually(async || {
        let state = worker.get().await["status"]["state"].take();
        if machine_names(&state) == expected { Ok(state) } else { Err(format!("{expected} in {state}")) }
    })
    .await
}

#[tokio::test]
async fn it_follows_machines_and_sets() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({"status": {"gardener": {"version": "v1.81.6"}}})).await;
    let worker = shoot.worker(json!({"status": {"state": {"providerOwn": 1}}})).await;
    let pool = shoot.pool("pool", 1).await;
    fleet.gardenlet_lease(jiff::Timestamp::now()).await;
    let _server = fleet.serve(&WORKER_STATE).await;

    let state = comes_to_hold(&worker, json!({"pool": ["pool-0"]})).await;
    let machine = json!({
        "metadata": {"uid": null, "ownerReferences": null, "namespace": shoot.control_plane},
        "spec": {"providerID": "test://pool-0", "class": {"name": "class"}},
        "status": {"node": "node-pool-0", "currentStatus": null},
    });
    assert_includes(
        &state,
        &json!({"providerOwn": 1, "machineDeployments": {"pool": {"replicas": 1, "machines": [machine]}}}),
    );

    let joining =
        shoot.machine("pool-1", &pool[1], json!({"metadata": {"labels": null}, "spec": {"providerID": null}})).await;
    joining.patch(json!({"spec": {"providerID": "test://pool-1"}})).await;
    comes_to_hold(&worker, json!({"pool": ["pool-0", "pool-1"]})).await;
    pool[1].patch(json!({"spec": {"replicas": 2}})).await;
    let sets = json!({"machineSets": [{"spec": {"replicas": 2}}]});
    worker.becomes(json!({"status": {"state": {"machineDeployments": {"pool": sets}}}})).await;

    worker.set_status(json!({"state": {"machineDeployments": null}})).await;
    comes_to_hold(&worker, json!({"pool": ["pool-0", "pool-1"]})).await;
    pool[0].delete().await;
    assert_eq!(comes_to_hold(&worker, json!({})).await, json!({"providerOwn": 1}));
}

#[tokio::test]
async fn it_writes_nothing_for_a_gardenlet_that_the_field_harms() {
    let fleet = Fleet::new().await;
    fleet.gardenlet_lease(jiff::Timestamp::now()).await;
    let server = fleet.serve(&WORKER_STATE).await;
    for (name, version, named) in [("new", "v1.82.0", "gardenlet v1.82.0"), ("unknown", "", "unknown version")] {
        let shoot = fleet.shoot(name, json!({"status": {"gardener": {"version": version}}})).await;
        shoot.pool("pool", 1).await;
        let worker = shoot.worker(json!({})).await;
        server.concludes("worker-state", name, named).await;
        assert!(worker.event("WorkerStateWithheld").await.contains("v1.82"));
    }

    // The gardenlet was upgraded, and has not reconciled this Shoot since.
    let seed = json!({"status": {"gardener": {"version": "v1.149.3"}}});
    fleet.kube.object("core.gardener.cloud/v1beta1", "Seed", "", &fleet.id).create(seed).await;
    server.concludes("worker-state", "unknown", "gardenlet v1.149.3").await;
    let shoot = fleet.shoot("old", json!({"status": {"gardener": {"version": "v1.81.0"}}})).await;
    shoot.pool("pool", 1).await;
    shoot.worker(json!({})).await;
    server.concludes("worker-state", "old", "gardenlet v1.149.3").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}

#[tokio::test]
async fn it_leaves_other_types_and_the_state_of_a_migration() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&WORKER_STATE).await;
    let saved = json!({"status": {"state": {"machineDeployments": {"saved": {"replicas": 3}}}}});
    let last = |r#type, state| json!({"status": {"lastOperation": operation(r#type, state)}});
    for (name, shoot, worker, reason) in [
        ("foreign", json!({}), json!({"spec": {"type": "other"}}), "no Worker of our type"),
        ("migrated", json!({}), last("Migrate", "Succeeded"), "the Worker is migrating"),
        ("restoring", json!({}), last("Restore", "Processing"), "being restored"),
        ("moving", last("Migrate", "Processing"), json!({}), "the Shoot is migrating"),
        ("mailbox", json!({}), json!({"status": {"state": {"state": "H4sIAAAA"}}}), "input of a restore"),
    ] {
        fleet.shoot(name, shoot).await.worker(crate::support::merged(saved.clone(), &worker)).await;
        server.concludes("worker-state", name, reason).await;
    }
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}

#[tokio::test]
async fn a_shoot_that_the_cache_misses_or_has_out_of_date_still_stops_the_write() {
    let fleet = Fleet::new().await;
    let moved = fleet.shoot("moved", json!({})).await;
    let _stall = fleet.proxy.stall_watch("shoots");
    let server = fleet.serve(&WORKER_STATE).await;
    moved.shoot.patch(json!({"spec": {"seedName": "next"}})).await;
    moved.shoot.set_status(json!({"seedName": "next"})).await;
    let migrating = json!({"status": {"lastOperation": operation("Migrate", "Processing")}});
    let new_gardenlet = json!({"status": {"gardener": {"version": "v1.149.3"}}});
    for (shoot, reason) in [
        (fleet.shoot("moving", migrating).await, "the Shoot is migrating"),
        (fleet.shoot("new", new_gardenlet).await, "gardenlet v1.149.3"),
        (moved, "on another seed"),
    ] {
        shoot.worker(json!({"status": {"state": {"machineDeployments": {"saved": {"replicas": 3}}}}})).await;
        server.has_said("worker-state", &shoot.shoot.name, reason).await;
    }
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}
