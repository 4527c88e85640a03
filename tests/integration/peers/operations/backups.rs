//! Backups, their history and their restore.

use serde_json::{Value, json};
use tonic::Code;

use super::{member, real_garden};
use crate::{
    backup::{incompressible, saved_machines},
    support::{AgeKey, Fleet, Garden, Protocol, assert_includes, fleet::TestShoot},
};

/// A Shoot with one of each thing that a backup saves.
async fn furnished(garden: &Garden) -> TestShoot {
    let shoot = garden.hosted_shoot("a", json!({})).await;
    shoot.secret("ca", "first").await;
    let persisted = json!({"labels": {"persist": "true"}});
    shoot.add("v1", "Secret", "empty", json!({"metadata": persisted})).await;
    let login = json!({"metadata": persisted, "type": "kubernetes.io/basic-auth", "immutable": true, "data": {"password": "AP8K"}});
    shoot.add("v1", "Secret", "login", login).await;
    shoot.add("v1", "ConfigMap", "terraform", json!({"data": {"state": "<&>"}})).await;
    let reference =
        |name| json!({"name": name, "resourceRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": name}});
    let state = json!({"records": [1, 2.5, {"unset": null}], "large": 9_007_199_254_740_993_u64});
    shoot.extension("dns", json!({"state": state, "resources": [reference("terraform"), reference("missing")]})).await;
    shoot.pool("pool", 2).await;
    shoot.pool("other", 1).await;
    shoot
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_shoot_state_is_saved_once_kept_and_put_back() {
    let (garden, key) = (real_garden().await, AgeKey::new());
    let shoot = furnished(&garden).await;
    let server = Fleet::serve_with(&garden, &key, &[]).await;
    let api = server.api(Protocol::Rest);
    let member = api.with_token(Some(&member(&garden).await));
    member.fails("CreateBackup", shoot.key.clone(), Code::PermissionDenied, "").await;

    let first = api.ok("CreateBackup", shoot.key.clone()).await;
    assert_includes(&first, &json!({"changed": true, "secretCount": 3, "machineCount": 3, "historyError": ""}));
    let saved = shoot.state.get().await;
    assert_eq!(saved_machines(&saved), json!({"other": ["other-0"], "pool": ["pool-0", "pool-1"]}));
    // Gardener's restore fails on a Secret whose `data` is absent or null.
    assert_eq!(saved["spec"]["gardener"][1]["data"], json!({"data": {}, "type": "Opaque"}));
    assert_eq!(saved["spec"]["extensions"][0]["state"]["large"], 9_007_199_254_740_993_u64);
    assert_includes(&api.ok("CreateBackup", shoot.key.clone()).await, &json!({"changed": false, "id": first["id"]}));

    let ca = garden.kube.object("v1", "Secret", &shoot.control_plane, "ca");
    ca.patch(json!({"stringData": {"key": "second"}})).await;
    let second = api.ok("CreateBackup", shoot.key.clone()).await;
    assert_includes(&second, &json!({"changed": true, "writes": [{"verb": "patch"}]}));
    assert_eq!(api.ok("CreateBackup", shoot.key.clone()).await["changed"], false);
    let history = json!({"backups": [{"id": second["id"]}, {"id": first["id"]}]});
    assert_includes(&api.ok("ListBackups", shoot.key.clone()).await, &history);
    let changes = api.ok("DiffBackups", shoot.with(&json!({"id": first["id"], "to": "shootstate"}))).await;
    assert_includes(&changes, &json!({"changes": [{"entry": "secret ca", "fields": ["data.key"]}]}));

    let restore = shoot.with(&json!({"id": first["id"]}));
    assert_eq!(api.ok("RestoreBackup", restore.clone()).await["replacedId"], second["id"]);
    assert_eq!(shoot.state.get().await["spec"], saved["spec"]);
    assert_eq!(api.ok("RestoreBackup", restore.clone()).await["changed"], false);
    shoot.state.confirm_and_delete().await;
    assert_includes(&api.ok("RestoreBackup", restore).await, &json!({"writes": [{"verb": "create"}]}));
    assert_eq!(shoot.state.get().await["spec"], saved["spec"]);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn controller_shoot_state_follows_the_seed_and_a_restart_writes_nothing() {
    let garden = real_garden().await;
    let shoot = furnished(&garden).await;
    let server = Fleet::serve(&garden, &["--controllers", "shoot-state"]).await;
    shoot.state.becomes(json!({"spec": {"gardener": [{}, {}, {}, {}]}})).await;
    shoot.secret("added", "key").await;
    shoot.state.becomes(json!({"spec": {"gardener": [{"name": "added"}, {}, {}, {}, {}]}})).await;
    drop(server);

    let version = shoot.state.version().await;
    let server = Fleet::serve(&garden, &["--controllers", "shoot-state"]).await;
    server.concludes("shoot-state", "a", "").await;
    assert_eq!(shoot.state.version().await, version);
    let api = server.api(Protocol::Grpc);
    api.shows("GetBackupReadiness", shoot.key.clone(), json!({"freshness": "fresh", "unsavedMachines": []})).await;
    api.shows("ListBackupReadiness", json!({"namespace": garden.namespace}), json!({"counts": {"fresh": 1}})).await;
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_backup_that_is_too_large_names_its_largest_entry_and_leaves_the_last_one() {
    let garden = real_garden().await;
    let shoot = furnished(&garden).await;
    let server = Fleet::serve(&garden, &[]).await;
    let api = server.api(Protocol::Rest);
    api.ok("CreateBackup", shoot.key.clone()).await;
    let saved: Value = shoot.state.get().await;
    for (name, bytes) in [("large", 1_000_000), ("smaller", 700_000)] {
        shoot.extension(name, json!({"state": {"entries": incompressible(bytes)}})).await;
    }
    let failure = api.call("CreateBackup", shoot.key.clone()).await.unwrap_err();
    assert!(failure.message.contains("Extension large"), "{failure:?}");
    assert_eq!(shoot.state.get().await, saved);
}
