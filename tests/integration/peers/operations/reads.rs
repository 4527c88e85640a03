//! The fleet's lists, watches, summary, descriptions, forecast and readiness, for an operator and for a project.

use serde_json::json;
use tonic::Code;

use super::{another_project, real_garden, viewer};
use crate::support::{Fleet, PROTOCOLS, Protocol, ago, assert_includes, condition, merged, operation};

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn an_operator_sees_the_fleet_and_a_viewer_only_their_project() {
    let garden = real_garden().await;
    garden.report_as_gardenlet(&garden.seed).await;
    let conditions = [("APIServerAvailable", "True"), ("EveryNodeReady", "False")].map(|(it, is)| condition(it, is));
    let schedules = json!({"hibernation": {"schedules": [{"start": "0 20 * * *"}]}});
    let shoot = garden.hosted_shoot("a", json!({"spec": schedules, "status": {"conditions": conditions}})).await;
    shoot.worker(json!({})).await;
    let pool = shoot.pool("pool", 1).await;
    let failed = json!({"type": "Create", "state": "Failed", "description": "no capacity"});
    let status = json!({"currentStatus": {"phase": "CrashLoopBackOff"}, "lastOperation": failed});
    shoot.machine("bad", &pool[1], json!({"status": status})).await;
    let theirs = json!({"namespace": another_project(&garden).await, "name": "theirs"});
    let viewer = viewer(&garden).await;
    let server = Fleet::serve(&garden, &[]).await;

    for operator in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let viewer = operator.with_token(Some(&viewer));
        let own = json!({"name": "a", "seed": garden.id, "version": "1.27.4", "health": "unhealthy", "stale": false});
        for (api, shoots) in [(&operator, json!([own, {"name": "theirs"}])), (&viewer, json!([own]))] {
            let count = shoots.as_array().unwrap().len();
            api.shows("ListShoots", json!({}), json!({"shoots": shoots, "totalSize": count})).await;
            assert_includes(&api.ok("GetShoot", shoot.key.clone()).await, &own);
            assert_includes(&api.ok("GetSummary", json!({})).await, &json!({"shoots": count, "partial": false}));
            let cause = json!({"kind": "Machine", "name": "bad", "message": "no capacity"});
            api.shows("DescribeShoot", shoot.key.clone(), json!({"rootCause": cause})).await;
            let upgrades = api.ok("GetForecast", json!({"kinds": "AUTO_UPGRADE"})).await;
            // Each Shoot gets a new Kubernetes and a new image.
            assert_includes(&upgrades, &json!({"totalSize": 2 * count, "partial": false, "gaps": []}));
            let hibernations = api.ok("GetForecast", json!({"kinds": "HIBERNATE"})).await;
            assert_includes(&hibernations, &json!({"events": [{"name": "a"}]}));
            assert_eq!(api.ok("GetMaintenancePreview", shoot.key.clone()).await["kubernetesVersion"], "1.27.6");
        }

        let seeds = json!({"seeds": [{"name": garden.id, "shoots": 2, "health": "healthy", "connected": true}]});
        operator.shows("ListSeeds", json!({}), seeds).await;
        let seed = operator.ok("DescribeSeed", json!({"name": garden.id})).await;
        assert_includes(&seed, &json!({"tree": {"kind": "Seed", "name": garden.id}}));
        let rows = json!({"shoots": [{"name": "a", "freshness": "overdue"}]});
        operator.shows("ListBackupReadiness", json!({"namespace": garden.namespace}), rows).await;
        let moving = operator.ok("GetBackupReadiness", shoot.with(&json!({"targetSeed": "none"}))).await;
        assert!(moving["canMigrate"] == false && moving["obstacles"].to_string().contains("does not exist"));

        for rpc in ["GetShoot", "DescribeShoot", "GetMaintenancePreview", "GetHibernationPreview"] {
            operator.ok(rpc, theirs.clone()).await;
            viewer.fails(rpc, theirs.clone(), Code::PermissionDenied, "").await;
        }
        viewer.fails("GetBackupReadiness", shoot.key.clone(), Code::PermissionDenied, "").await;
        viewer.fails("ListControllers", json!({}), Code::PermissionDenied, "").await;
    }
    assert_eq!(garden.proxy.all_writes(), [""; 0]);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn watches_follow_the_garden_and_outlive_a_cut_connection() {
    let garden = real_garden().await;
    let shoot = garden.shoot("a", json!({})).await;
    let viewer = viewer(&garden).await;
    let server = Fleet::serve(&garden, &[]).await;
    let operator = server.api(Protocol::Rest);
    let mut all = operator.watch("WatchShoots", json!({})).await;
    let mut seeds = operator.watch("WatchSeeds", json!({})).await;
    let mut own = server.api(Protocol::Grpc).with_token(Some(&viewer)).watch("WatchShoots", json!({})).await;
    own.shows(json!([{"name": "a"}])).await;

    another_project(&garden).await;
    all.shows(json!([{"name": "a"}, {"name": "theirs"}])).await;
    seeds.shows(json!([{"shoots": 2}])).await;
    garden.proxy.fail("shoots", 500).lift();
    let last = merged(operation("Reconcile", "Failed"), &json!({"lastUpdateTime": ago(1)}));
    shoot.set_status(json!({"lastOperation": last})).await;
    own.shows(json!([{"name": "a", "lastOperation": {"state": "Failed"}, "stale": false}])).await;

    shoot.confirm_and_delete().await;
    own.shows(json!([])).await;
    all.shows(json!([{"name": "theirs"}])).await;
}
