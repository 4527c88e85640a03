//! Whether the backups that anyone wrote can be relied on.

use serde_json::{Value, json};
use tonic::Code;

use super::{controller::saved_hours_ago, incompressible};
use crate::support::{
    Api, CORE, Fleet, Object, PROTOCOLS, Protocol, assert_includes, condition, fleet::TestShoot, merged, operation,
};

/// The fleet's Seed, and one that its Shoots could move to.
pub async fn two_seeds(fleet: &Fleet) -> [Object; 2] {
    let status = json!({"gardener": {"version": "v1.149.3"}, "conditions": [condition("GardenletReady", "True")]});
    let seed = json!({"spec": {"backup": {}}, "status": status});
    let create = async |name: &str| fleet.kube.object(CORE, "Seed", "", name).create(seed.clone()).await;
    [create(&fleet.id).await, create(&format!("{}-target", fleet.id)).await]
}

/// Waits until the list and the call for one Shoot both give `expected`, and returns their answers.
pub async fn in_both_forms(api: &Api, shoot: &TestShoot, target: &str, expected: &Value) -> [Value; 2] {
    let request = shoot.with(&json!({"targetSeed": target}));
    let of_fleet = merged(request.clone(), &json!({"name": null}));
    let row = api.shows("ListBackupReadiness", of_fleet, json!({"shoots": [expected]})).await["shoots"][0].take();
    [row, api.shows("GetBackupReadiness", request, expected.clone()).await]
}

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
    let ca = json!({"metadata": {"labels": {"persist": "true"}}, "data": {"ca.key": "a2V5"}});
    fresh.add("v1", "Secret", "ca", ca).await;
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
            &merged(details.clone(), &json!({"lostKeys": []})),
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
    let [_, destination] = two_seeds(&fleet).await;
    let target = &destination.name;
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
    let ran = server.cli(&["backups", "readiness", "a", "-n", &fleet.namespace, "--target-seed", target]).await;
    assert!(ran.code == 5 && ran.stdout.contains("shrink Extension dns"), "{}", ran.stdout);
    assert_eq!(shoot.state.version().await, before);

    destination.patch(json!({"spec": {"backup": null}})).await;
    let obstacle = format!("Seed {target} has no spec.backup, so etcd's data could not be moved");
    let request = json!({"namespace": fleet.namespace, "targetSeed": target});
    api.shows("ListBackupReadiness", request, json!({"shoots": [{"canMigrate": false, "obstacles": [obstacle]}]}))
        .await;
}

#[tokio::test]
async fn a_list_names_the_same_obstacles_as_the_call_for_one_shoot() {
    let fleet = Fleet::new().await;
    let [source, destination] = two_seeds(&fleet).await;
    let (from, to) = (&source.name, &destination.name);
    let shoot = fleet.shoot("a", json!({"spec": {"dns": {"domain": "a.example.org"}}})).await;
    shoot.secret("ca", "key").await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    let says = async |obstacles: &[&str]| {
        in_both_forms(&api, &shoot, to, &json!({"canMigrate": obstacles.is_empty(), "obstacles": obstacles})).await;
    };
    says(&[]).await;

    for state in ["Error", "Processing", "Failed"] {
        shoot.set_operation("Reconcile", state).await;
        says(&[&format!("its last operation is in state {state}; let it succeed first")]).await;
    }
    shoot.set_operation("Reconcile", "Succeeded").await;
    for (seed, obstacle) in
        [(&source, format!("its Seed {from} is not ready")), (&destination, format!("Seed {to} is not ready"))]
    {
        seed.set_status(json!({"conditions": [condition("GardenletReady", "Unknown")]})).await;
        says(&[&obstacle]).await;
        seed.set_status(json!({"conditions": [condition("GardenletReady", "True")]})).await;
    }
    destination.set_status(json!({"allocatable": {"shoots": "0"}})).await;
    says(&[&format!("Seed {to} is full, at its limit of 0 Shoots")]).await;
    destination.set_status(json!({"allocatable": {"shoots": "1"}})).await;

    let restrictions = json!({"accessRestrictions": [{"name": "eu"}]});
    let domains = json!({"dns": {"defaults": [{"domain": "example.org"}]}});
    for ((demanding, demand), obstacle, (yielding, remedy)) in [
        (
            (&destination, json!({"taints": [{"key": "reserved"}]})),
            format!("it does not tolerate the taint reserved of Seed {to}"),
            (&shoot.shoot, json!({"tolerations": [{"key": "reserved"}]})),
        ),
        (
            (&shoot.shoot, restrictions.clone()),
            format!("Seed {to} does not support its access restriction eu"),
            (&destination, restrictions),
        ),
        (
            (&shoot.shoot, json!({"controlPlane": {"highAvailability": {"failureTolerance": {"type": "zone"}}}})),
            format!("it must survive the loss of a zone, and Seed {to} has fewer than 3"),
            (&destination, json!({"provider": {"zones": ["a", "b", "c"]}})),
        ),
        (
            (&source, domains.clone()),
            format!("Seed {to} lacks the default domain that the Shoot's name is in"),
            (&destination, domains),
        ),
    ] {
        demanding.patch(json!({"spec": demand})).await;
        says(&[&obstacle]).await;
        yielding.patch(json!({"spec": remedy})).await;
        says(&[]).await;
    }

    let selective = json!({"spec": {"seedSelector": {"matchLabels": {"tier": "gold"}}}});
    fleet.kube.object(CORE, "CloudProfile", "", &fleet.id).create(selective).await;
    shoot.shoot.patch(json!({"spec": {"cloudProfile": {"name": fleet.id}}})).await;
    says(&[&format!("the seedSelector of its CloudProfile does not match the labels of Seed {to}")]).await;
    destination.patch(json!({"metadata": {"labels": {"tier": "gold"}}})).await;
    says(&[]).await;
    let _down = fleet.proxy.fail("/apis/machine.sapcloud.io/", 503);
    says(&["its state could not be read from its seed"]).await;
    let said = server.cli(&["backups", "readiness", "-n", &fleet.namespace, "--target-seed", to]).await.success();
    assert!(said.contains("could not be read from its seed") && !said.contains("can migrate"), "{said}");
}

#[tokio::test]
async fn a_backup_is_not_fresh_while_the_seed_has_lost_keys() {
    let fleet = Fleet::new().await;
    let target = two_seeds(&fleet).await[1].name.clone();
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.secret("ca-etcd", "key").await;
    let ca = shoot.secret("ca", "key").await;
    let server = fleet.serve(&["--controllers", "shoot-state"]).await;
    let api = server.api(Protocol::Grpc);
    let fresh = json!({"freshness": "fresh", "lostKeys": [], "canMigrate": true});
    in_both_forms(&api, &shoot, &target, &fresh).await;

    ca.delete().await;
    let overdue = json!({"namespace": fleet.namespace, "freshness": "overdue"});
    api.shows("ListBackupReadiness", overdue, json!({"totalSize": 1, "counts": {"fresh": 0, "overdue": 1}})).await;
    let reason = "no good backup can be taken, because its seed has lost ca";
    let lost = json!({"freshness": "overdue", "reason": reason, "lostKeys": ["ca"], "canMigrate": false});
    in_both_forms(&api, &shoot, &target, &lost).await;

    shoot.secret("ca", "key").await;
    in_both_forms(&api, &shoot, &target, &fresh).await;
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
