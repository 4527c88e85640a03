//! Putting a version back.

use std::process::Command;

use serde_json::{Value, json};
use tonic::Code;

use super::{
    history::{ids, save},
    readiness::{in_both_forms, two_seeds},
    shelf::{Shelf, start},
};
use crate::support::{CORE, Fleet, PROTOCOLS, Protocol, Ran, assert_includes, merged, operation};

#[tokio::test]
async fn the_replaced_state_is_kept_first_and_a_migration_stops_it() {
    for protocol in PROTOCOLS {
        let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
        let shoot = fleet.shoot("a", json!({})).await;
        shoot.secret("ca", "key").await;
        let server = shelf.serve(&fleet, &[]).await;
        let (api, id) = (server.api(protocol), save(&server, &shoot).await);
        let (request, saved) = (shoot.with(&json!({"id": id})), shoot.state.get().await["spec"].take());
        let edited = json!({"gardener": [{"name": "only-here", "type": "secret", "data": {"key": "a2V5"}}]});
        shoot.state.patch(json!({"spec": edited})).await;

        let expected =
            json!({"changed": true, "writes": [{"verb": "patch"}], "willBeOverwritten": false, "warnings": []});
        assert_includes(&api.ok("RestoreBackup", shoot.with(&json!({"id": id, "dryRun": true}))).await, &expected);
        assert_eq!((ids(&server, &shoot).await.len(), &shoot.state.get().await["spec"]), (1, &edited));

        let reading = fleet.proxy.hold(&shoot.state.path());
        let migrate = async {
            reading.reached().await;
            shoot.set_operation("Migrate", "Processing").await;
            reading.lift();
        };
        tokio::join!(api.fails("RestoreBackup", request.clone(), Code::FailedPrecondition, "ShootMigrating"), migrate);
        assert_eq!(shoot.state.get().await["spec"], edited);
        shoot.set_operation("Restore", "Succeeded").await;

        let answer = api.ok("RestoreBackup", request.clone()).await;
        assert_includes(&answer, &expected);
        assert_eq!(shoot.state.get().await["spec"], saved);
        assert_eq!(api.ok("RestoreBackup", request.clone()).await["changed"], false);
        let undone = api.ok("RestoreBackup", shoot.with(&json!({"id": answer["replacedId"]}))).await;
        assert_eq!((&undone["replacedId"], &shoot.state.get().await["spec"]), (&json!(id), &edited));

        // Without a place for the one that it replaces, nothing is replaced.
        let full = start(
            shelf.command("trap '' XFSZ; ulimit -f 0", &shelf.url).args(["--backup-identity", &shelf.key.identity]),
            &fleet,
        )
        .await;
        shoot.state.patch(json!({"spec": {"gardener": []}})).await;
        let said = full.api(protocol).fails("RestoreBackup", request, Code::Unavailable, "").await;
        assert!(["no room", "Nothing was changed", "--discard-replaced"].iter().all(|it| said.contains(it)), "{said}");
        assert_eq!(shoot.state.get().await["spec"], json!({"gardener": []}));
        let ran = full.cli(&["backups", "restore", "a", &id, "-n", &fleet.namespace, "--discard-replaced"]).await;
        assert!(ran.code == 0 && ran.stderr.contains("no version holds the ShootState"), "{}", ran.stderr);
        assert_eq!(shoot.state.get().await["spec"], saved);
    }
}

#[tokio::test]
async fn it_says_who_will_overwrite_it() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let shoot = fleet.shoot("a", json!({})).await;
    let ca = shoot.secret("ca", "key").await;
    let server = shelf.serve(&fleet, &["--controllers", "shoot-state"]).await;
    let request = shoot.with(&json!({"id": save(&server, &shoot).await, "dryRun": true}));
    let says = async |is_overwritten: bool, text: &str| {
        let answer = server.api(Protocol::Rest).ok("RestoreBackup", request.clone()).await;
        assert!(
            answer["willBeOverwritten"] == is_overwritten && answer["warnings"].to_string().contains(text),
            "{answer}"
        );
    };
    says(false, "[]").await;
    shoot.pool("pool", 1).await;
    says(true, "controller shoot-state will overwrite").await;
    ca.delete().await;
    says(false, "the seed lacks ca").await;
    fleet.gardenlet_lease(jiff::Timestamp::now()).await;
    says(true, "the gardenlet of seed").await;
}

#[tokio::test]
async fn a_seed_that_hangs_stops_no_restore() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "key").await;
    let server = shelf.serve(&fleet, &[]).await;
    let id = save(&server, &shoot).await;
    shoot.state.delete().await;
    let _hanging = fleet.proxy.hold(&format!("{}/secrets", shoot.control_plane));
    let answer = server.api(Protocol::Rest).ok("RestoreBackup", shoot.with(&json!({"id": id}))).await;
    assert_eq!(answer["warnings"][0], "the version could not be compared with the seed: it has not answered within 5s");
    assert_eq!(shoot.state.get().await["spec"]["gardener"][0]["name"], "ca");
}

#[tokio::test]
async fn a_version_that_differs_from_the_seed_is_warned_of_and_passes_for_no_fresh_backup() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let target = two_seeds(&fleet).await[1].name.clone();
    let shoot = fleet.shoot("a", json!({})).await;
    let ca = shoot.secret("ca", "old").await;
    let server = shelf.serve(&fleet, &[]).await;
    let (api, old) = (server.api(Protocol::Rest), save(&server, &shoot).await);
    let saved_at = api.ok("ListBackups", shoot.key.clone()).await["backups"][0]["createTime"].take();
    ca.patch(json!({"data": {"key": "bmV3"}})).await;
    shoot.pool("pool", 2).await;
    let current = save(&server, &shoot).await;

    let differences = [
        "the version has other keys than the seed: ca",
        "the version lacks 2 of the seed's 2 machines: pool-0, pool-1",
    ];
    let warns_first = async |dry_run: bool| {
        let answer = api.ok("RestoreBackup", shoot.with(&json!({"id": old, "dryRun": dry_run}))).await;
        assert_eq!(answer["warnings"].as_array().unwrap()[..2], differences);
    };
    warns_first(true).await;
    fleet.gardenlet_lease(jiff::Timestamp::now()).await;
    warns_first(true).await;
    warns_first(false).await;

    let restored = json!({"freshness": "overdue", "restoredId": old, "saveTime": saved_at, "canMigrate": false});
    for row in in_both_forms(&api, &shoot, &target, &restored).await {
        let reason = row["reason"].as_str().unwrap();
        assert!(reason.contains(&old) && differences.iter().all(|it| reason.contains(it)), "{reason}");
    }
    let described = api.ok("DescribeShoot", shoot.key.clone()).await.to_string();
    assert!(described.contains(&format!("restored version {old}")), "{described}");
    let request = json!({"namespace": fleet.namespace, "freshness": "fresh"});
    let list = api.ok("ListBackupReadiness", request).await;
    assert_includes(&list, &json!({"shoots": [], "counts": {"fresh": 0, "overdue": 1}}));

    api.ok("RestoreBackup", shoot.with(&json!({"id": current}))).await;
    let equal = json!({"freshness": "fresh", "restoredId": current, "canMigrate": true});
    in_both_forms(&api, &shoot, &target, &equal).await;
    warns_first(false).await;
    save(&server, &shoot).await;
    in_both_forms(&api, &shoot, &target, &merged(equal, &json!({"restoredId": ""}))).await;
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn with_a_signing_key_only_what_it_signed_is_restored() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let script = "for key in ours theirs; do openssl genpkey -algorithm ed25519 -out $key; done; openssl pkey -in ours -pubout -out public";
    Ran::of(Command::new("/bin/sh").args(["-ec", script]).current_dir(shelf.key.dir())).await.success();
    let [ours, theirs, public] =
        ["ours", "theirs", "public"].map(|name| shelf.key.dir().join(name).display().to_string());
    let shoot = fleet.shoot("a", json!({})).await;
    let mut saved = Vec::new();
    for args in [&["--backup-signing-key", &ours][..], &["--backup-signing-key", &theirs], &[]] {
        shoot.secret(&format!("ca-{}", saved.len()), "key").await;
        saved.push(save(&shelf.serve_blind(&fleet, args).await, &shoot).await);
    }
    let request =
        |index: usize, is_lax: bool| shoot.with(&json!({"id": saved[index], "allowUnsigned": is_lax, "force": true}));
    for args in [["--backup-signing-key", &ours], ["--backup-verify-key", &public]] {
        let server = shelf.serve(&fleet, &args).await;
        let api = server.api(Protocol::Rest);
        for (id, signature) in saved.iter().zip(["valid", "invalid", "missing"]) {
            let answer = api.ok("VerifyBackup", shoot.with(&json!({"id": id}))).await;
            assert_includes(&answer, &json!({"signature": signature, "good": signature == "valid"}));
        }
        let list = api.ok("ListBackups", shoot.key.clone()).await;
        let grade = |id: &str| &list["backups"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap()["grade"];
        assert_eq!([0, 1, 2].map(|index| grade(&saved[index])), ["good", "unusable", "flawed"]);
        api.ok("RestoreBackup", request(0, false)).await;
        api.fails("RestoreBackup", request(1, true), Code::FailedPrecondition, "BadSignature").await;
        api.fails("RestoreBackup", request(2, false), Code::FailedPrecondition, "NotSigned").await;
        api.ok("RestoreBackup", request(2, true)).await;
    }
}

/// Never change the fixture: every later release must open it.
#[tokio::test]
async fn a_stored_sample_of_format_1_opens_whole() {
    const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/history-1");
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let mut command = shelf.command(":", &format!("file://{FIXTURE}/store"));
    command.args([
        format!("--backup-identity={FIXTURE}/identity.txt"),
        format!("--backup-verify-key={FIXTURE}/signer.pem"),
    ]);
    let server = start(&mut command, &fleet).await;
    let (api, key) = (server.api(Protocol::Rest), json!({"namespace": "garden-sample", "name": "sample"}));
    let list = api.ok("ListBackups", key.clone()).await;
    assert_includes(&list, &json!({"backups": [{"grade": "good"}]}));
    let request =
        json!({"namespace": "garden-sample", "name": "sample", "uid": list["uid"], "id": list["backups"][0]["id"]});
    let verdict =
        json!({"good": true, "signature": "valid", "authorityCount": 1, "referenceCount": 1, "machineCount": 1});
    assert_includes(&api.ok("VerifyBackup", request.clone()).await, &verdict);

    fleet.kube.object("v1", "Namespace", "", "garden-sample").create(json!({})).await;
    let shoot = json!({"spec": {"seedName": fleet.id}, "status": {"lastOperation": operation("Create", "Pending")}});
    fleet.kube.object(CORE, "Shoot", "garden-sample", "sample").create(shoot).await;
    api.ok("RestoreBackup", merged(request, &json!({"force": true}))).await;
    let expected: Value =
        serde_json::from_str(&std::fs::read_to_string(format!("{FIXTURE}/spec.json")).unwrap()).unwrap();
    assert_eq!(fleet.kube.object(CORE, "ShootState", "garden-sample", "sample").get().await["spec"], expected);
}
