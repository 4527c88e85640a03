//! What history keeps, for whom, and what it tells.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tonic::Code;

use super::{
    incompressible,
    shelf::{Shelf, start},
};
use crate::support::{
    AgeKey, Fleet, PROTOCOLS, Process, Protocol, Server, assert_includes, espalier, fleet::TestShoot,
};

/// Returns the version's ID.
pub async fn save(server: &Server, shoot: &TestShoot) -> String {
    let answer = server.api(Protocol::Rest).ok("CreateBackup", shoot.key.clone()).await;
    assert_eq!(answer["historyError"], "");
    answer["id"].as_str().unwrap().to_owned()
}

pub async fn ids(server: &Server, shoot: &TestShoot) -> Vec<String> {
    let list = server.api(Protocol::Grpc).ok("ListBackups", shoot.key.clone()).await;
    list["backups"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn each_distinct_version_is_kept_and_told_apart_by_name_alone() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let shoot = fleet.shoot("a", json!({})).await;
    let (ca, dns) =
        (shoot.secret("ca", "private-1").await, shoot.extension("dns", json!({"state": {"private-name": 1}})).await);
    let pool = shoot.pool("pool", 2).await;
    let server = shelf.serve(&fleet, &[]).await;
    assert_eq!(server.api(Protocol::Rest).ok("CreateBackup", shoot.with(&json!({"dryRun": true}))).await["id"], "");
    assert_eq!(shelf.files().await, []);
    let first = save(&server, &shoot).await;
    assert_eq!(save(&server, &shoot).await, first);
    ca.patch(json!({"data": {"key": BASE64_STANDARD.encode("private-2")}})).await;
    pool[3].delete().await;
    let second = save(&server, &shoot).await;
    dns.set_status(json!({"state": {"private-name": 2}})).await;

    let mut shown = String::new();
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let changes =
            json!([{"entry": "Machine pool-1", "change": "removed"}, {"entry": "secret ca", "fields": ["data.key"]}]);
        for (rpc, request, expected) in [
            (
                "ListBackups",
                json!({}),
                json!({"backups": [{"id": second, "grade": "flawed"}, {"id": first, "grade": "good"}]}),
            ),
            ("ListBackups", json!({"pageSize": 1}), json!({"backups": [{"id": second}], "totalSize": 2})),
            (
                "GetBackup",
                json!({"id": first}),
                json!({"seed": fleet.id, "machines": ["pool-0", "pool-1"], "signature": "unchecked"}),
            ),
            ("DiffBackups", json!({"id": first, "to": second}), json!({"from": first, "changes": changes})),
            ("DiffBackups", json!({"id": first, "to": "latest"}), json!({"to": second, "changes": changes})),
            (
                "DiffBackups",
                json!({"id": "latest"}),
                json!({"changes": [{"entry": "Extension dns", "fields": ["state"]}]}),
            ),
            ("DiffBackups", json!({"id": "latest", "to": "shootstate"}), json!({"changes": []})),
            (
                "VerifyBackup",
                json!({"id": second}),
                json!({"good": false, "flaws": [{"entry": "MachineDeployment pool"}]}),
            ),
        ] {
            let answer = api.ok(rpc, shoot.with(&request)).await;
            assert_includes(&answer, &expected);
            shown += &answer.to_string();
        }
        api.fails("GetBackup", shoot.with(&json!({"id": format!("../../b/{first}")})), Code::NotFound, "").await;
    }
    for (args, code, expected) in [
        (&["list", "a"][..], 0, first.as_str()),
        (&["describe", "a", &first], 0, "Machine pool-1"),
        (&["diff", "a", &first, "latest"], 0, "changed secret ca: data.key"),
        (&["verify", "a"], 1, "only 1 of its 2 machines"),
        (&["restore", "a", &first, "--dry-run"], 0, "(dry run)"),
    ] {
        let ran = server.cli(&[&["backups"], args, &["-n", &fleet.namespace]].concat()).await;
        assert!(ran.code == code && ran.stdout.contains(expected), "{}{}", ran.stdout, ran.stderr);
        shown += &ran.stdout;
    }
    shown += &server.process.output();
    assert!(!shown.contains("private-") && !shown.contains(&BASE64_STANDARD.encode("private-1")[..8]));
}

#[tokio::test]
async fn a_dry_run_counts_a_history_that_lacks_the_current_shoot_state() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "key").await;
    let without_history = fleet.serve(&[]).await;
    let answer = without_history.api(Protocol::Rest).ok("CreateBackup", shoot.key.clone()).await;
    assert_includes(&answer, &json!({"changed": true, "kept": false, "historyError": "", "warnings": []}));

    let server = shelf.serve(&fleet, &[]).await;
    let said = server.cli(&["backup", "a", "-n", &fleet.namespace, "--dry-run"]).await.success();
    assert!(said.contains("would keep a new version") && !said.contains("unchanged"), "{said}");
    for (dry_run, kept, stored) in [(true, true, 0), (false, true, 1), (true, false, 1), (false, false, 1)] {
        let answer = server.api(Protocol::Grpc).ok("CreateBackup", shoot.with(&json!({"dryRun": dry_run}))).await;
        assert_includes(&answer, &json!({"changed": false, "writes": [], "kept": kept, "historyError": ""}));
        assert_eq!(shelf.files().await.len(), stored);
    }
}

#[tokio::test]
async fn a_version_that_would_not_open_is_not_listed_as_good() {
    let (fleet, shelf, new_key) = (Fleet::new().await, Shelf::folder(), AgeKey::new());
    let shoot = fleet.shoot("a", json!({})).await;
    let (server, blind) = (shelf.serve(&fleet, &[]).await, shelf.serve_blind(&fleet, &[]).await);
    let mut saved = Vec::new();
    for name in ["truncated", "altered", "intact"] {
        shoot.secret(name, "key").await;
        saved.push(shelf.file_of(&save(&server, &shoot).await).await);
    }
    let lists = async |server: &Server, versions: [&Value; 3]| {
        let list = server.api(Protocol::Rest).ok("ListBackups", shoot.key.clone()).await;
        assert_includes(&list, &json!({"backups": versions}));
    };
    let good = json!({"grade": "good", "problem": ""});
    lists(&server, [&good; 3]).await;

    shelf.write(&saved[0], shelf.read(&saved[0]).await[..100].into()).await;
    shelf.write(&saved[1], shelf.read(&saved[1]).await.into_iter().rev().collect()).await;
    let damaged =
        json!({"grade": "unusable", "problem": "it was truncated or altered in the store; use another version"});
    lists(&server, [&good, &damaged, &damaged]).await;
    lists(&blind, [&good, &damaged, &damaged]).await;

    let rekeyed = shelf.serve_blind(&fleet, &["--backup-identity", &new_key.identity]).await;
    let problem = "it is encrypted to another key; add that key to --backup-identity";
    lists(&rekeyed, [&json!({"grade": "unusable", "problem": problem}), &damaged, &damaged]).await;
    let said = rekeyed.cli(&["backups", "list", "a", "-n", &fleet.namespace]).await.success();
    assert!(said.contains(problem) && !said.contains("good"), "{said}");
}

#[tokio::test]
async fn churn_pushes_out_no_earlier_keys_and_a_damaged_version_stands_in_for_none() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let shoot = fleet.shoot("a", json!({})).await;
    let (ca, dns) = (shoot.secret("ca", "old").await, shoot.extension("dns", json!({})).await);
    let server =
        shelf.serve(&fleet, &["--config", &fleet.file("config.yaml", "backups: {history: {maxVersions: 2}}")]).await;
    let churn = async |round: u32| {
        dns.set_status(json!({"state": {"round": round}})).await;
        save(&server, &shoot).await
    };
    let [_, intact, damaged] = [churn(0).await, churn(1).await, churn(2).await];
    assert_eq!(ids(&server, &shoot).await, [damaged.as_str(), &intact]);
    let file = shelf.file_of(&damaged).await;
    shelf.write(&file, b"age".into()).await;
    let foreign = format!("{file}.copy").into();
    shelf.write(&foreign, b"not ours".into()).await;

    ca.patch(json!({"data": {"key": "bmV3"}})).await;
    let [.., before, last] = [churn(3).await, churn(4).await, churn(5).await, churn(6).await];
    assert_eq!(ids(&server, &shoot).await, [last, before, damaged, intact]);
    assert_eq!(shelf.read(&foreign).await, b"not ours");
}

#[tokio::test]
async fn neither_a_new_recipient_nor_a_wrong_clock_leaves_a_shoot_without_a_usable_version() {
    let (fleet, shelf, new_key) = (Fleet::new().await, Shelf::folder(), AgeKey::new());
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "key").await;
    let first = save(&shelf.serve(&fleet, &[]).await, &shoot).await;
    let ahead = shelf.file_of(&first).await.as_ref().replace(&first[..8], "29990101").replace("_1_good", "_9_good");
    shelf.write(&ahead.into(), b"age".into()).await;

    let server = shelf
        .serve_blind(&fleet, &["--backup-recipient", &new_key.recipient, "--backup-identity", &new_key.identity])
        .await;
    let second = save(&server, &shoot).await;
    let verdict = server.api(Protocol::Rest).ok("VerifyBackup", shoot.with(&json!({"id": "latest"}))).await;
    assert_includes(&verdict, &json!({"id": second, "good": true}));
}

#[tokio::test]
async fn a_store_that_hangs_holds_up_no_shoot_state() {
    let (fleet, shelf, silent) =
        (Fleet::new().await, Shelf::folder(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let shoot = fleet.shoot("a", json!({})).await;
    let ca = shoot.secret("ca", "key").await;
    let mut command = shelf.command(":", "s3://silent");
    command
        .args(["--controllers", "shoot-state"])
        .env("AWS_ENDPOINT", format!("http://{}", silent.local_addr().unwrap()));
    let server = start(&mut command, &fleet).await;
    server.concludes("shoot-state", "a", "was taken").await;
    ca.patch(json!({"data": {"key": "bmV3"}})).await;
    shoot.state.becomes(json!({"spec": {"gardener": [{"data": {"data": {"key": "bmV3"}}}]}})).await;
    server.concludes("shoot-archive", "a", "no answer within").await;
}

#[tokio::test]
async fn it_outlives_a_shoot_and_its_namesake_inherits_nothing() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca", "key").await;
    let server = shelf.serve(&fleet, &[]).await;
    let rule = json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["shootstates"], "verbs": ["*"]}]);
    let operator = server.api(Protocol::Rest);
    let tenant = operator.with_token(Some(&fleet.user("tenant", &fleet.namespace, rule).await));
    let (id, mut first) = (save(&server, &shoot).await, shoot.shoot.get().await);
    let uid = first["metadata"].take()["uid"].take();
    assert_includes(&tenant.ok("ListBackups", shoot.key.clone()).await, &json!({"uid": uid, "backups": [{"id": id}]}));

    let rule = json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["shootstates"], "verbs": ["create"]}]);
    let creator = operator.with_token(Some(&fleet.user("creator", &fleet.namespace, rule).await));
    let warning = "no version was kept in history, because that needs patch or update on shootstates";
    let answer = creator.ok("CreateBackup", shoot.key.clone()).await;
    assert_includes(&answer, &json!({"id": "", "kept": false, "warnings": [warning]}));

    shoot.shoot.delete().await;
    shoot.state.delete().await;
    assert_eq!(ids(&server, &shoot).await, [id.as_str()]);
    tenant.fails("ListBackups", shoot.key.clone(), Code::PermissionDenied, "").await;

    shoot.shoot.clone().create(first).await;
    assert_includes(&operator.ok("ListBackups", shoot.key.clone()).await, &json!({"backups": [], "otherUids": [uid]}));
    assert_includes(&tenant.ok("ListBackups", shoot.key.clone()).await, &json!({"backups": [], "otherUids": []}));
    operator.fails("RestoreBackup", shoot.with(&json!({"id": id})), Code::NotFound, "").await;
    operator
        .fails("RestoreBackup", shoot.with(&json!({"id": id, "uid": uid})), Code::FailedPrecondition, "AnotherShoot")
        .await;
    let forced = shoot.with(&json!({"id": id, "uid": uid, "force": true}));
    tenant.fails("RestoreBackup", forced.clone(), Code::PermissionDenied, "").await;
    assert_eq!(operator.ok("RestoreBackup", forced).await["changed"], true);

    // Someone who can write to the store cannot give it to the new Shoot either.
    let (file, new) = (shelf.file_of(&id).await, shoot.shoot.get().await["metadata"]["uid"].take());
    shelf
        .write(&file.as_ref().replace(uid.as_str().unwrap(), new.as_str().unwrap()).into(), shelf.read(&file).await)
        .await;
    operator.fails("RestoreBackup", shoot.with(&json!({"id": id})), Code::FailedPrecondition, "BackupDamaged").await;
}

#[tokio::test]
async fn the_archive_needs_no_hand_over_and_writes_no_shoot_state() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let shoot = fleet.shoot("a", json!({})).await;
    let ca = shoot.secret("ca", "key").await;
    fleet.gardenlet_lease(jiff::Timestamp::now()).await;
    fleet
        .kube
        .object("seedmanagement.gardener.cloud/v1alpha1", "ManagedSeed", "garden", &fleet.id)
        .create(json!({}))
        .await;
    let shadow = shelf.serve_blind(&fleet, &["--shadow", "shoot-archive"]).await;
    shadow.concludes("shoot-archive", "a", "").await;
    assert_eq!(shelf.files().await, []);

    let server = shelf.serve_blind(&fleet, &["--controllers", "shoot-archive"]).await;
    let holds = async |count: usize| {
        server.api(Protocol::Rest).shows("ListBackups", shoot.key.clone(), json!({"totalSize": count})).await
    };
    holds(1).await;
    shoot.secret("ca-etcd", "key").await;
    holds(2).await;
    ca.delete().await;
    assert!(shoot.shoot.event("WouldDropSecrets").await.contains("only 1 of the 2 CAs and keys"));
    holds(2).await;
    server.api(Protocol::Grpc).ok("CreateBackup", shoot.with(&json!({"historyOnly": true, "force": true}))).await;
    holds(3).await;

    let again = shelf.serve_blind(&fleet, &["--controllers", "shoot-archive"]).await;
    again.concludes("shoot-archive", "a", "unchanged").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);

    // With MCM's kinds gone, the VMs may still run.
    let _unserved = fleet.proxy.fail("/apis/machine.sapcloud.io/", 404);
    let request = shoot.with(&json!({"historyOnly": true}));
    let said = again.api(Protocol::Rest).fails("CreateBackup", request, Code::Unavailable, "").await;
    assert!(said.contains("does not serve machine"), "{said}");
}

/// Scenario: the state was too large, and nobody knew until the migration.
#[tokio::test]
async fn it_takes_what_is_too_large_for_the_garden_and_guards_keys_that_the_garden_has_lost() {
    let (fleet, shelf) = (Fleet::new().await, Shelf::folder());
    let shoot = fleet.shoot("a", json!({})).await;
    let (ca, dns) =
        (shoot.secret("ca", "key").await, shoot.extension("dns", json!({"state": {"a": incompressible(9000)}})).await);
    let server = shelf.serve(&fleet, &["--config", &fleet.file("config.yaml", "backups: {maxSizeBytes: 5000}")]).await;
    let api = server.api(Protocol::Rest);
    api.fails("CreateBackup", shoot.key.clone(), Code::FailedPrecondition, "TooLarge").await;
    assert_eq!(ids(&server, &shoot).await.len(), 1);

    dns.delete().await;
    ca.delete().await;
    api.fails("CreateBackup", shoot.key.clone(), Code::FailedPrecondition, "WouldDropSecrets").await;
    assert_eq!((shoot.state.try_get().await, ids(&server, &shoot).await.len()), (None::<Value>, 1));
}

#[tokio::test]
async fn wrong_flags_stop_the_start_and_show_no_key() {
    let shelf = Shelf::folder();
    let private = std::fs::read_to_string(&shelf.key.identity).unwrap();
    let [url, recipient, _] = shelf.key.flags();
    for (args, cause) in [
        (vec![url.as_str()], "--backup-recipient"),
        (vec![&url, "--backup-recipient", &private], "a public key of age"),
        (vec![&recipient, "--backup-url=history"], "file:///FOLDER"),
        (vec![&url, &recipient, "--backup-identity=/dev/null"], "holds no key"),
        (vec![&url, &recipient, "--backup-signing-key", &shelf.key.identity], "ed25519"),
        (vec!["--controllers=shoot-archive", "--seed=a"], "--backup-url"),
    ] {
        let said = Process::spawn(espalier(["serve", "--kubeconfig=/dev/null"]).args(args)).failure().await;
        assert!(said.contains(cause) && !said.contains(&private), "{said}");
    }
}
