//! Lists, counts and watches say which clusters need attention, and why.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::names;
use crate::support::{CORE, Fleet, PROTOCOLS, Protocol, ago, assert_includes, condition, merged, operation};

fn processing(updated: Timestamp) -> Value {
    let last = merged(operation("Reconcile", "Processing"), &json!({"lastUpdateTime": updated}));
    json!({"status": {"lastOperation": last}})
}

#[tokio::test]
async fn rows_counts_and_the_order_go_by_attention_and_health_keeps_its_meaning() {
    let fleet = Fleet::new().await;
    fleet.shoot("fine", json!({})).await;
    fleet.shoot("moving", processing(ago(0))).await;
    fleet.shoot("stalled", processing(ago(12))).await;
    fleet.shoot("unseen", json!({"spec": {"seedName": "elsewhere"}, "status": {"seedName": "elsewhere"}})).await;
    let large = fleet.shoot("large", json!({})).await;
    let pool = large.pool("pool", 2).await;
    let failure = json!({"type": "Create", "state": "Failed", "description": "QuotaExceeded", "errorCode": "Internal"});
    pool[0].set_status(json!({"failedMachines": [{"name": "pool-0", "lastOperation": failure}]})).await;
    let deleting =
        fleet.shoot("deleting", json!({"status": {"lastOperation": operation("Delete", "Processing")}})).await;
    let infrastructure = json!({
        "spec": {"type": "test", "region": "north", "secretRef": {}},
        "status": {"lastError": {"description": "the VPC is in use", "codes": ["ERR_INFRA_DEPENDENCIES"]}},
    });
    deleting.add("extensions.gardener.cloud/v1alpha1", "Infrastructure", "deleting", infrastructure).await;
    let server = fleet.serve(&[]).await;

    let row = |name: &str, level: &str| json!({"name": name, "health": "healthy", "attention": {"level": level}});
    let rows = [
        row("deleting", "failing"),
        row("large", "failing"),
        row("stalled", "stuck"),
        row("unseen", "unknown"),
        row("moving", "working"),
        row("fine", "ok"),
    ];
    let asking = |fields: Value| merged(json!({"namespace": fleet.namespace}), &fields);
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let list = api.shows("ListShoots", asking(json!({"orderBy": "attention"})), json!({"shoots": rows})).await;
        let attention = |index: usize| &list["shoots"][index]["attention"];
        assert_eq!(attention(0)["cause"], "Its Infrastructure reports: the VPC is in use (ERR_INFRA_DEPENDENCIES)");
        assert_eq!(attention(1)["cause"], "Machine pool-0 has failed: QuotaExceeded (Internal)");
        assert!(attention(2)["since"].is_string());
        let filtered = api.ok("ListShoots", asking(json!({"attention": "stuck,unknown"}))).await;
        assert_eq!(names(&filtered["shoots"]), ["stalled", "unseen"]);
        let counts = [("failing", 2), ("stuck", 1), ("unknown", 1), ("working", 1), ("ok", 1)];
        let counts = counts.map(|(name, count)| json!({"name": name, "count": count}));
        assert_includes(&api.ok("GetSummary", asking(json!({}))).await, &json!({"attention": counts}));
        for row in list["shoots"].as_array().unwrap() {
            let description = api.ok("DescribeShoot", asking(json!({"name": row["name"]}))).await;
            assert_eq!(description["attention"], row["attention"]);
            assert_eq!(description["rootCause"].is_null(), row["name"] == "fine", "{description:#}");
        }
    }
    let table = server.cli(&["get", "shoots", "-n", &fleet.namespace, "--attention", "failing"]).await.success();
    assert!(table.lines().count() == 3 && table.contains("QuotaExceeded"), "{table}");
}

#[tokio::test]
async fn a_watch_tells_when_work_becomes_stuck_though_no_object_changes() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&[]).await;
    let mut watch = server.api(Protocol::Grpc).watch("WatchShoots", json!({"namespace": fleet.namespace})).await;
    fleet.shoot("a", processing(ago(10) + Duration::from_secs(4))).await;
    while watch.read().await.unwrap()["shoots"][0]["attention"]["level"] != "stuck" {}
}

#[tokio::test]
async fn a_seed_says_why_and_shows_its_capacity_only_beside_a_whole_count() {
    let fleet = Fleet::new().await;
    fleet.shoot("a", json!({})).await;
    let status = json!({"allocatable": {"shoots": "50"}});
    let seed = fleet.kube.object(CORE, "Seed", "", &fleet.id).create(json!({"spec": {}, "status": status})).await;
    let seeds = json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["seeds"], "verbs": ["list"]}]);
    let member = fleet.user("member", "", seeds).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    let name = json!({"name": fleet.id});
    let own = json!({"text": fleet.id});
    let unreported = json!({"level": "unknown", "cause": "No gardenlet has reported on it"});
    api.shows("ListSeeds", own.clone(), json!({"seeds": [{"capacity": 50, "attention": unreported}]})).await;
    assert_includes(&api.ok("DescribeSeed", name.clone()).await, &json!({"attention": unreported}));
    let as_member = api.with_token(Some(&member));
    assert_includes(&as_member.ok("ListSeeds", own).await, &json!({"seeds": [{"capacity": null}]}));
    let summary = as_member.ok("GetSummary", json!({})).await;
    assert!(summary["seeds"].as_array().unwrap().iter().all(|seed| seed["capacity"].is_null()));

    seed.set_status(
        json!({"conditions": [condition("GardenletReady", "True"), condition("ExtensionsReady", "False")]}),
    )
    .await;
    assert_includes(&api.ok("DescribeSeed", name.clone()).await, &json!({"rootCause": {"name": "ExtensionsReady"}}));
    let _outage = fleet.proxy.fail("machine.sapcloud.io", 500);
    api.shows("DescribeSeed", name, json!({"rootCause": {"kind": "Connection"}, "attention": {"level": "failing"}}))
        .await;
    assert!(server.cli(&["describe", "seed", &fleet.id]).await.success().contains("does not answer"));
}
