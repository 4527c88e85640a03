//! Problems, timelines, the inventory and the fleet's metrics.

use serde_json::{Value, json};
use tonic::Code;

use super::{names, reading_shoots};
use crate::support::{
    CORE, Cluster, Fleet, MasterAndSeed, PROTOCOLS, Protocol, ago, assert_includes, condition, operation, series,
};

fn failed(error: &str, minutes_ago: i64) -> Value {
    let status = json!({"lastOperation": operation("Reconcile", "Failed"), "lastErrors": [{"description": error}], "retryCycleStartTime": ago(minutes_ago)});
    json!({"status": status})
}

#[tokio::test]
async fn clusters_with_one_cause_are_one_problem_that_only_their_readers_see() {
    let (fleet, other) = (Fleet::new().await, Fleet::new().await);
    let oldest = failed("no quota for shoot--x--b, request id: 9f", 60);
    fleet.shoot("a", failed("no quota for shoot--x--a, request id: c3", 5)).await;
    fleet.shoot("b", oldest.clone()).await;
    fleet.shoot("c", failed("the key is revoked", 1)).await;
    fleet.shoot("well", json!({})).await;
    other.shoot("theirs", failed("no quota for shoot--y--z, request id: 11", 90)).await;
    let member = fleet.user("member", &fleet.namespace, reading_shoots()).await;
    let server = fleet.serve(&[]).await;
    for api in PROTOCOLS.map(|protocol| server.api(protocol).with_token(Some(&member))) {
        let quota = json!({
            "cause": "Reconcile has failed: no quota for … request id: …", "count": 2, "level": "failing",
            "since": oldest["status"]["retryCycleStartTime"],
            "clusters": [{"kind": "Shoot", "namespace": fleet.namespace, "name": "b"}, {"name": "a"}],
        });
        let expected = json!({"problems": [quota, {"count": 1}], "checked": 4, "affected": 3});
        let first = api.shows("ListProblems", json!({}), expected).await["problems"][0].take();
        assert_eq!(first["common"][0], json!({"name": "seed", "value": fleet.id, "fleetCount": 4}));
        assert_eq!(api.ok("ListProblems", json!({"id": first["id"]})).await["problems"], json!([first]));
        let token = api.ok("ListProblems", json!({"pageSize": 1})).await["nextPageToken"].take();
        assert_includes(
            &api.ok("ListProblems", json!({"pageToken": token})).await,
            &json!({"problems": [{"count": 1}]}),
        );
        api.fails("ListProblems", json!({"attention": "ok"}), Code::InvalidArgument, "attention").await;
    }
}

#[tokio::test]
async fn a_dead_seed_is_one_problem_for_its_shoots_and_its_kkp_clusters_and_stops_an_export() {
    let landscape = MasterAndSeed::on(Cluster::shared(), Cluster::shared()).await;
    let fleet = &landscape.fleet;
    fleet.shoot("idle", json!({})).await;
    fleet.shoot("busy", json!({"status": {"lastOperation": operation("Reconcile", "Processing")}})).await;
    fleet.cluster("kkp", json!({})).await;
    for name in ["idle", "busy"] {
        let shoot = fleet.kube.object(CORE, "Shoot", &fleet.namespace, name);
        shoot.patch(json!({"metadata": {"labels": {"fleet": fleet.id}}})).await;
    }
    let seed = format!("--seed={}={}", fleet.id, landscape.seed_proxy.kubeconfig().display());
    let server = fleet.spawn(&[&seed]).await.ready().await;
    let (api, own) = (server.api(Protocol::Rest), json!({"labelSelector": format!("fleet={}", fleet.id)}));
    api.shows("ListPools", own.clone(), json!({"sources": [{"stale": false}, {"stale": false}]})).await;

    let _outage = landscape.seed_proxy.fail("", 503);
    let problem = json!({"cause": format!("Seed {} does not answer", fleet.id), "count": 3});
    api.shows("ListProblems", own.clone(), json!({"problems": [problem]})).await;
    api.fails("ExportPools", own, Code::Unavailable, "").await;
}

#[tokio::test]
async fn a_timeline_has_what_the_clusters_hold_and_says_what_it_lacks() {
    let fleet = Fleet::new().await;
    let maintenance = json!({"triggeredTime": ago(30), "state": "Succeeded", "description": "Updated"});
    let status = json!({"conditions": [condition("EveryNodeReady", "False")], "lastMaintenance": maintenance});
    let shoot = fleet.shoot("a", json!({"status": status})).await;
    let edit = json!({"spec": {"kubernetes": {"version": "1.99.0"}}});
    fleet.kube.request(http::Method::PATCH, &format!("{}?fieldManager=argocd", shoot.shoot.path()), &edit).await;
    let uid = shoot.shoot.get().await["metadata"]["uid"].take();
    for (namespace, name, uid, minutes) in [
        (&fleet.namespace, "own", uid, 10),
        (&fleet.namespace, "namesakes", json!("earlier"), 15),
        (&shoot.control_plane, "seeds", json!("pod"), 20),
    ] {
        let object = json!({"kind": "Thing", "namespace": namespace, "name": "a", "uid": uid});
        let event = json!({"involvedObject": object, "reason": "Told", "message": name, "type": "Warning", "count": 2, "lastTimestamp": ago(minutes)});
        fleet.kube.object("v1", "Event", namespace, name).create(event).await;
    }
    let member = fleet.user("member", &fleet.namespace, reading_shoots()).await;
    let server = fleet.serve(&[]).await;
    server.api(Protocol::Rest).ok("CreateBackup", shoot.key.clone()).await;
    let of = |timeline: &Value, list: &str, source: &str| -> Value {
        timeline[list].as_array().unwrap().iter().filter(|it| it["source"] == source).cloned().collect()
    };
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let timeline = api.ok("GetShootTimeline", shoot.key.clone()).await;
        let times: Vec<_> = timeline["entries"].as_array().unwrap().iter().map(|it| it["time"].as_str()).collect();
        assert!(times.is_sorted_by(|newer, older| newer >= older));
        for (source, expected) in [
            ("event", json!([{"message": "Told: own (2 times)", "warning": true}])),
            ("seed-event", json!([{"message": "Thing a: Told: seeds (2 times)"}])),
            ("condition", json!([{"message": "EveryNodeReady became False: Test", "warning": true}])),
            ("maintenance", json!([{"time": maintenance["triggeredTime"]}])),
            ("backup", json!([{"message": "Its ShootState was saved"}])),
        ] {
            assert_includes(&of(&timeline, "entries", source), &expected);
        }
        let edits = of(&timeline, "entries", "spec");
        let edit = edits.as_array().unwrap().iter().find(|it| it["actor"] == "argocd").unwrap();
        assert!(edit["message"].as_str().unwrap().ends_with("spec.kubernetes.version"), "{edit}");
        assert_includes(
            &of(&timeline, "coverage", "maintenance"),
            &json!([{"since": maintenance["triggeredTime"], "missing": false}]),
        );

        let members = api.with_token(Some(&member)).ok("GetShootTimeline", shoot.key.clone()).await;
        for source in ["event", "seed-event"] {
            assert_eq!(of(&members, "entries", source), json!([]));
            assert_includes(&of(&members, "coverage", source), &json!([{"missing": true}]));
        }
    }
    let _outage = fleet.proxy.fail(&format!("{}/events", shoot.control_plane), 503);
    let partial = server.api(Protocol::Rest).ok("GetShootTimeline", shoot.key.clone()).await;
    assert_includes(&of(&partial, "coverage", "seed-event"), &json!([{"missing": true}]));
}

/// A Project, and a Shoot in it whose pool `old` runs an expired image.
async fn populate(fleet: &Fleet) {
    let owner = json!({"kind": "User", "name": "=cmd|' /C calc'!A0"});
    fleet
        .kube
        .object(CORE, "Project", "", &fleet.id)
        .create(json!({"spec": {"namespace": fleet.namespace, "owner": owner}}))
        .await;
    let images =
        json!([{"name": "linux", "versions": [{"version": "1.0.0", "expirationDate": ago(60)}, {"version": "2.0.0"}]}]);
    let offer =
        json!({"kubernetes": {"versions": [{"version": "1.34.3"}, {"version": "1.33.1"}]}, "machineImages": images});
    fleet.kube.object(CORE, "CloudProfile", "", &fleet.id).create(json!({"spec": offer})).await;
    let pool = |name: &str, image: &str, kubelet: Option<&str>| {
        let machine = json!({"type": "large", "image": {"name": "linux", "version": image}});
        json!({"name": name, "minimum": 1, "maximum": 3, "machine": machine, "kubernetes": {"version": kubelet}})
    };
    let pools = [pool("new", "2.0.0", None), pool("old", "1.0.0", Some("1.33.1"))];
    let profile = json!({"kind": "CloudProfile", "name": fleet.id});
    let spec = json!({"cloudProfile": profile, "purpose": "production", "kubernetes": {"version": "1.34.3"}, "provider": {"workers": pools}});
    fleet.shoot("a", json!({"spec": spec})).await;
}

#[tokio::test]
async fn the_inventory_finds_pools_by_what_they_run_and_exports_text_as_text() {
    let fleet = Fleet::new().await;
    populate(&fleet).await;
    let member = fleet.user("member", &fleet.namespace, reading_shoots()).await;
    let server = fleet.serve(&[]).await;
    let within = |filter: Value| crate::support::merged(filter, &json!({"namespace": fleet.namespace}));
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (filter, expected) in [
            (json!({}), &["new", "old"][..]),
            (json!({"version": "<1.34.3"}), &["old"]),
            (json!({"image": "linux", "imageVersion": ">=2"}), &["new"]),
            (json!({"expired": true}), &["old"]),
            (json!({"purpose": "testing"}), &[]),
            (json!({"machineType": "small"}), &[]),
        ] {
            assert_eq!(names(&api.ok("ListPools", within(filter)).await["pools"]), expected);
        }
        api.fails("ListPools", within(json!({"imageVersion": "old"})), Code::InvalidArgument, "imageVersion").await;
        let old = json!({"shoot": "a", "version": "1.33.1", "maximum": 3, "project": fleet.id, "imageStage": "expired", "owner": "=cmd|' /C calc'!A0"});
        assert_includes(&api.ok("ListPools", within(json!({"expired": true}))).await, &json!({"pools": [old]}));
        let members = api.with_token(Some(&member)).ok("ListPools", json!({"expired": true})).await;
        assert_includes(&members, &json!({"pools": [{"project": fleet.id, "owner": ""}]}));

        let file = api.text("ExportPools", within(json!({}))).await;
        assert!(file.starts_with(r#""kind","namespace","shoot","name""#) && file.lines().count() == 3, "{file}");
        assert_eq!(file.matches(r#","'=cmd|' /C calc'!A0","#).count(), 2, "{file}");
    }
}

#[tokio::test]
async fn a_scrape_has_what_its_caller_may_see() {
    let fleet = Fleet::new().await;
    populate(&fleet).await;
    let member = fleet.user("member", &fleet.namespace, reading_shoots()).await;
    let server = fleet.serve(&[]).await;
    let labels = format!(r#"kind="Shoot",name="a",project="{0}",seed="{0}""#, fleet.id);
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let text = api.with_token(Some(&member)).text("GetFleetMetrics", json!({})).await;
        let own = series(&text);
        assert_eq!(own.get(&format!("espalier_cluster_backup_overdue{{{labels}}}")), Some(&1.0), "{text}");
        assert!(own.contains_key(&format!("espalier_cluster_forced_upgrade_timestamp_seconds{{{labels}}}")));
        let count = |name: &str| own.keys().filter(|series| series.starts_with(name)).count();
        assert_eq!(
            ["garden_shoot_info", "garden_shoot_node_info", "garden_seed", "garden_projects", "espalier_kkp"]
                .map(count),
            [1, 2, 0, 0, 0]
        );
        assert!(!text.contains("calc"));
        assert!(
            api.text("GetFleetMetrics", json!({"namespace": fleet.namespace}))
                .await
                .contains("cost_object_owner=\"=cmd")
        );
    }
}
