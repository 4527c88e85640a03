//! A watch on a cluster that breaks goes on where it was, and its cache is stale until it has caught up.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{CORE, Fleet, Object, Protocol, Server, eventually};

const SHOOTS: &str = "/v1beta1/shoots?";
const WATCH: &str = "/v1beta1/shoots?&watch";
const LIST: &str = "/v1beta1/shoots?&limit=100";
/// Asks for the cluster's present version.
const PEEK: &str = "/v1beta1/shoots?&limit=1 ";

async fn add(fleet: &Fleet, name: &str) -> Object {
    fleet.kube.object(CORE, "Shoot", &fleet.namespace, name).create(json!({"spec": {}})).await
}

async fn shows(fleet: &Fleet, server: &Server, is_stale: bool, shoots: Value) {
    let expected = json!({"shoots": shoots, "sources": [{"stale": is_stale}]});
    server.api(Protocol::Rest).shows("ListShoots", json!({"namespace": fleet.namespace}), expected).await;
}

async fn more_than(fleet: &Fleet, request: &str, count: usize) {
    eventually(async || (fleet.proxy.requests(request) > count).then_some(()).ok_or(request.into())).await;
}

#[tokio::test]
async fn a_broken_watch_fetches_what_it_has_missed_and_lists_nothing() {
    let fleet = Fleet::new().await;
    let (changed, deleted) = (add(&fleet, "changed").await, add(&fleet, "deleted").await);
    let server = fleet.spawn(&[]).await.ready().await;
    let before = json!([{"name": "changed", "region": ""}, {"name": "deleted"}]);
    shows(&fleet, &server, false, before.clone()).await;
    more_than(&fleet, WATCH, 0).await;
    let lists = fleet.proxy.requests(LIST);

    // Nothing changes meanwhile.
    let outage = fleet.proxy.fail(SHOOTS, 500);
    shows(&fleet, &server, true, before.clone()).await;
    outage.lift();
    shows(&fleet, &server, false, before.clone()).await;

    let outage = fleet.proxy.fail(SHOOTS, 500);
    shows(&fleet, &server, true, before.clone()).await;
    changed.patch(json!({"spec": {"region": "north"}})).await;
    deleted.delete().await;
    add(&fleet, "new").await;
    add(&fleet, "passing").await.delete().await;

    // That the cluster answers again does not make the cache fresh.
    let stall = fleet.proxy.stall_watch("shoots");
    outage.lift();
    stall.reached().await;
    shows(&fleet, &server, true, before).await;
    stall.lift();
    shows(&fleet, &server, false, json!([{"name": "changed", "region": "north"}, {"name": "new"}])).await;
    assert_eq!(fleet.proxy.requests(LIST), lists);
}

#[tokio::test]
async fn a_cluster_whose_version_has_gone_back_is_listed_again() {
    let fleet = Fleet::new().await;
    add(&fleet, "a").await;
    let server = fleet.spawn(&[]).await.ready().await;
    let outage = fleet.proxy.fail(SHOOTS, 500);
    shows(&fleet, &server, true, json!([{"name": "a"}])).await;
    let lists = fleet.proxy.requests(LIST);

    fleet.proxy.answer(PEEK, 200, &json!({"metadata": {"resourceVersion": "1"}, "items": []}));
    outage.lift();
    shows(&fleet, &server, false, json!([{"name": "a"}])).await;
    assert!(fleet.proxy.requests(LIST) > lists);
}

#[tokio::test]
async fn so_is_one_whose_watch_has_ended_without_an_error() {
    let fleet = Fleet::new().await;
    let _server = fleet.spawn(&[]).await.ready().await;
    more_than(&fleet, WATCH, 0).await;
    let lists = fleet.proxy.requests(LIST);

    fleet.proxy.answer(PEEK, 200, &json!({"metadata": {"resourceVersion": "1"}, "items": []}));
    fleet.proxy.fail(WATCH, 500).lift();
    more_than(&fleet, LIST, lists).await;
}

#[tokio::test]
async fn changes_that_no_watch_delivers_come_from_a_list() {
    let error = json!({"type": "ERROR", "object": {"status": "Failure", "code": 500}}).to_string();
    let without_version = json!({"type": "ADDED", "object": {"metadata": {"name": "odd"}}}).to_string();
    let check = async |events: &str| {
        let fleet = Fleet::new().await;
        let server = fleet.spawn(&[]).await.ready().await;
        let outage = fleet.proxy.fail(SHOOTS, 500);
        shows(&fleet, &server, true, json!([])).await;
        add(&fleet, "missed").await;

        // That is longer than a watch that fetches missed changes lasts.
        fleet.proxy.answer_late(WATCH, Duration::from_millis(1100), events);
        outage.lift();
        let expected = json!({"shoots": [{"name": "missed"}]});
        server.api(Protocol::Rest).shows("ListShoots", json!({"namespace": fleet.namespace}), expected).await;
    };
    futures::future::join_all(["", "not JSON\n", &error, &without_version].map(check)).await;
}
