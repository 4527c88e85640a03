//! Backups on demand, through REST and gRPC.

mod controller;
mod history;
mod readiness;
mod restore;
mod shelf;
mod stores;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tonic::Code;

use crate::support::{Fleet, PROTOCOLS, Protocol, assert_includes, operation};

/// The names of the saved Machines, by MachineDeployment.
pub fn saved_machines(shoot_state: &Value) -> Value {
    let entries = shoot_state["spec"]["gardener"].as_array().unwrap();
    let entry =
        entries.iter().find(|entry| entry["name"] == "machine-state" && entry["type"] == "machine-state").unwrap();
    let bytes = BASE64_STANDARD.decode(entry["data"]["state"].as_str().unwrap()).unwrap();
    machine_names(&serde_json::from_reader(GzDecoder::new(&bytes[..])).unwrap())
}

pub fn machine_names(state: &Value) -> Value {
    let names = |entry: &Value| {
        entry["machines"].as_array().into_iter().flatten().map(|it| it["metadata"]["name"].clone()).collect()
    };
    Value::Object(
        state["machineDeployments"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, it)| (name.clone(), names(it)))
            .collect(),
    )
}

pub fn incompressible(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(|| random.alphanumeric()).take(bytes).collect()
}

#[tokio::test]
async fn a_backup_is_in_todays_format_and_leaks_nothing() {
    for protocol in PROTOCOLS {
        let fleet = Fleet::new().await;
        let shoot = fleet.shoot("a", json!({})).await;
        shoot.secret("ca", "private-key").await;
        shoot.add("v1", "Secret", "unlabelled", json!({})).await;
        shoot.add("v1", "ConfigMap", "terraform", json!({"data": {"state": "private-state"}})).await;
        let reference =
            |name| json!({"name": name, "resourceRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": name}});
        let resources = json!([reference("terraform"), reference("missing")]);
        shoot.extension("dns", json!({"state": {"records": [1, 2]}, "resources": resources})).await;
        shoot.pool("pool", 2).await;
        // Only the first is this Shoot's.
        for uid in ["1234", "5678"] {
            let entry = json!({"spec": {"type": "t", "region": "r", "bucketName": "b", "secretRef": {}}, "status": {"state": {}}});
            let name = format!("{}--{uid}", shoot.control_plane);
            fleet.kube.object("extensions.gardener.cloud/v1alpha1", "BackupEntry", "", &name).create(entry).await;
        }
        let server = fleet.serve(&[]).await;
        let api = server.api(protocol);

        let expected = json!({
            "changed": true, "secretCount": 1, "extensionCount": 2, "resourceCount": 2, "machineCount": 2,
            "writes": [{"verb": "create", "kind": "ShootState", "name": "a"}],
        });
        assert_includes(&api.ok("CreateBackup", shoot.with(&json!({"dryRun": true}))).await, &expected);
        assert_eq!(shoot.state.try_get().await, None);
        let answer = api.ok("CreateBackup", shoot.key.clone()).await;
        assert_includes(&answer, &expected);

        let key = BASE64_STANDARD.encode("private-key");
        let state = shoot.state.get().await;
        let spec = json!({
            "gardener": [
                {"name": "ca", "type": "secret", "labels": {"persist": "true"}, "data": {"type": "Opaque", "data": {"key": key}}},
                {"name": "machine-state"},
            ],
            "extensions": [
                {"kind": "BackupEntry", "name": format!("{}--1234", shoot.control_plane)},
                {"kind": "Extension", "name": "dns", "state": {"records": [1, 2]}, "resources": resources},
            ],
            "resources": [
                {"name": "terraform", "data": {"kind": "ConfigMap", "metadata": {"uid": null}, "data": {"state": "private-state"}}},
                {"name": "missing", "data": null},
            ],
        });
        assert_includes(&state["spec"], &spec);
        assert_eq!(saved_machines(&state), json!({"pool": ["pool-0", "pool-1"]}));
        state["metadata"]["annotations"]["gardener.cloud/timestamp"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap();
        let shown = format!("{answer} {}", server.process.output());
        assert!(!shown.contains(&key) && !shown.contains("private-"));
    }
}

/// Scenario: null against absent, and machines that never joined, made each backup look new.
#[tokio::test]
async fn a_backup_that_changes_nothing_writes_nothing() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.add("v1", "Secret", "empty", json!({"metadata": {"labels": {"persist": "true"}}})).await;
    shoot.extension("dns", json!({"state": {"list": [{"unset": null}]}})).await;
    let pool = shoot.pool("pool", 2).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);

    // The first round creates the ShootState and the second patches it, which treats null differently.
    for round in 1..=2 {
        shoot.secret(&format!("ca-{round}"), "key").await;
        assert_eq!(api.ok("CreateBackup", shoot.key.clone()).await["changed"], true);
        let unjoined = json!({"metadata": {"labels": null}, "spec": {"providerID": null}});
        shoot.machine(&format!("pending-{round}"), &pool[1], unjoined).await;
        pool[2].set_status(json!({"currentStatus": {"phase": format!("Phase{round}")}})).await;
        assert_includes(&api.ok("CreateBackup", shoot.key.clone()).await, &json!({"changed": false, "writes": []}));
        assert_eq!(fleet.proxy.writes().len(), round);
    }
}

/// Scenario: machines were stored many times over, until the write failed.
#[tokio::test]
async fn each_machine_is_saved_once() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    for name in ["a", "b"] {
        let pool = shoot.pool(name, 1).await;
        let second_set = shoot.machine_set(&format!("{name}-t"), &pool[0]).await;
        let ownerless = json!({"metadata": {"ownerReferences": null, "labels": {"name": name}}});
        shoot.machine(&format!("{name}-1"), &second_set, ownerless).await;
    }
    let worker = shoot.worker(json!({})).await;
    let server = fleet.serve(&["--controllers", "worker-state"]).await;
    worker.becomes(json!({"status": {"state": {"machineDeployments": {"b": {"replicas": 1}}}}})).await;

    server.api(Protocol::Grpc).ok("CreateBackup", shoot.key.clone()).await;
    let state = shoot.state.get().await;
    assert_eq!(saved_machines(&state), json!({"a": ["a-1", "a-0"], "b": ["b-1", "b-0"]}));
    assert_eq!(state["spec"]["extensions"], Value::Null);
}

/// Scenario: a retried migration stored nothing over the saved machines.
#[tokio::test]
async fn an_emptied_namespace_does_not_erase_saved_machines() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let pool = shoot.pool("pool", 3).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    api.ok("CreateBackup", shoot.key.clone()).await;
    for object in pool.iter().rev() {
        object.delete().await;
    }
    assert_eq!(api.ok("CreateBackup", shoot.with(&json!({"merge": true}))).await["changed"], false);
    shoot.set_operation("Migrate", "Error").await;
    api.fails("CreateBackup", shoot.with(&json!({"force": true})), Code::FailedPrecondition, "ShootMigrating").await;
    assert_eq!(saved_machines(&shoot.state.get().await), json!({"pool": ["pool-0", "pool-1", "pool-2"]}));
}

#[tokio::test]
async fn it_is_refused_before_creation_and_during_migration_or_deletion() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&[]).await;
    let last = |r#type, state| json!({"status": {"lastOperation": operation(r#type, state)}});
    for (name, patch, reason) in [
        ("new", json!({"status": {"lastOperation": null}}), "ShootNotCreated"),
        ("creating", last("Create", "Error"), "ShootNotCreated"),
        ("rebound", json!({"spec": {"seedName": "other"}}), "ShootMigrating"),
        ("migrated", last("Migrate", "Succeeded"), "ShootMigrating"),
        ("restoring", last("Restore", "Processing"), "ShootMigrating"),
        ("deleting", json!({"metadata": {"finalizers": ["gardener.cloud/test"]}}), "ShootDeleting"),
    ] {
        let shoot = fleet.shoot(name, patch).await;
        if name == "deleting" {
            shoot.shoot.delete().await;
        }
        for protocol in PROTOCOLS {
            server
                .api(protocol)
                .fails("CreateBackup", shoot.with(&json!({"force": true})), Code::FailedPrecondition, reason)
                .await;
        }
    }
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}

/// Scenario: a backup raced the migration.
#[tokio::test]
async fn a_migration_that_starts_while_collecting_stops_the_write() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let server = fleet.serve(&[]).await;
    let collecting = fleet.proxy.hold(&format!("{}/secrets", shoot.control_plane));
    let migrate = async {
        collecting.reached().await;
        shoot.set_operation("Migrate", "Processing").await;
        collecting.lift();
    };
    let api = server.api(Protocol::Rest);
    tokio::join!(api.fails("CreateBackup", shoot.key.clone(), Code::FailedPrecondition, "ShootMigrating"), migrate);
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}

#[tokio::test]
async fn saved_secrets_are_replaced_with_none_only_by_force() {
    for protocol in PROTOCOLS {
        let fleet = Fleet::new().await;
        let shoot = fleet.shoot("a", json!({})).await;
        // As a gardenlet of v1.77 wrote it.
        let old = json!({"spec": {"gardener": [{"name": "ca", "type": "secret", "data": {"ca.key": "a2V5"}}]}});
        shoot
            .state
            .clone()
            .create(crate::support::merged(old.clone(), &json!({"metadata": {"annotations": {"keep": "me"}}})))
            .await;
        let server = fleet.serve(&[]).await;
        let api = server.api(protocol);
        api.fails("CreateBackup", shoot.key.clone(), Code::FailedPrecondition, "WouldDropSecrets").await;
        assert_includes(&shoot.state.get().await, &old);
        api.ok("CreateBackup", shoot.with(&json!({"force": true}))).await;
        assert_includes(
            &shoot.state.get().await,
            &json!({"metadata": {"annotations": {"keep": "me"}}, "spec": {"gardener": null}}),
        );
    }
}

/// Scenario: the state was too large, and nobody knew until the migration.
#[tokio::test]
async fn too_large_names_the_largest_entries_and_keeps_the_old_backup() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "key").await;
    let server = fleet.serve(&[]).await;
    server.api(Protocol::Rest).ok("CreateBackup", shoot.key.clone()).await;
    let version = shoot.state.version().await;
    let unlimited = fleet.serve(&["--config", &fleet.file("config.yaml", "backups: {maxSizeBytes: 99000000}")]).await;

    // etcd, its client and the API server each have a limit, and each reports it differently.
    shoot.extension("dns", json!({"state": {"entries": incompressible(1_100_000)}})).await;
    for (name, bytes) in [("second", 600_000), ("third", 600_000), ("fourth", 1_000_000)] {
        shoot.extension(name, json!({"state": {"entries": incompressible(bytes)}})).await;
        for api in [server.api(Protocol::Rest), server.api(Protocol::Grpc), unlimited.api(Protocol::Rest)] {
            let message = api.fails("CreateBackup", shoot.key.clone(), Code::FailedPrecondition, "TooLarge").await;
            assert!(message.contains("largest entries: Extension dns (11000"), "{message}");
        }
    }
    assert_eq!(shoot.state.version().await, version);
}

/// Scenario: "could not list" was taken for "there are none".
#[tokio::test]
async fn any_read_that_fails_fails_the_backup() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let server = fleet.serve(&[]).await;
    for (resource, status) in [("secrets", 500), ("machines", 403), ("machinesets", 502), ("infrastructures", 404)] {
        let fault = fleet.proxy.fail(&format!("{}/{resource}?", shoot.control_plane), status);
        server.api(Protocol::Grpc).fails("CreateBackup", shoot.key.clone(), Code::Unavailable, "").await;
        fault.lift();
    }
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}

#[tokio::test]
async fn an_old_gardenlets_backup_is_not_made_useless_to_it() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({"status": {"gardener": {"version": "v1.140.2"}}})).await;
    shoot.secret("ca", "key").await;
    let bare = json!({"ca.key": "a2V5", "data": "a2V5"});
    shoot
        .state
        .clone()
        .create(json!({"spec": {"gardener": [{"name": "ca-rotated", "type": "secret", "data": bare}]}}))
        .await;
    fleet.gardenlet_lease(jiff::Timestamp::now()).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    api.fails("CreateBackup", shoot.key.clone(), Code::FailedPrecondition, "GardenletTooOld").await;
    let forced = api.ok("CreateBackup", shoot.with(&json!({"force": true, "dryRun": true}))).await;
    assert!(forced["warnings"][0].as_str().unwrap().contains("v1.141"));

    shoot.shoot.set_status(json!({"gardener": {"version": "v1.141.0"}})).await;
    for changed in [true, false] {
        let answer = api.ok("CreateBackup", shoot.with(&json!({"merge": true}))).await;
        assert_includes(&answer, &json!({"changed": changed, "warnings": []}));
    }
    assert_includes(&shoot.state.get().await["spec"]["gardener"], &json!([{"data": {"data": bare}}, {"name": "ca"}]));
}
