//! A watch on a cluster that breaks goes on where it was, and its cache is stale until it has caught up.

use serde_json::{Value, json};

use crate::support::{CORE, Fleet, Object, Protocol, Server, eventually};

const SHOOTS: &str = "/v1beta1/shoots?";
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

#[tokio::test]
async fn a_broken_watch_fetches_what_it_has_missed_and_lists_nothing() {
    let fleet = Fleet::new().await;
    let (changed, deleted) = (add(&fleet, "changed").await, add(&fleet, "deleted").await);
    let server = fleet.spawn(&[]).await.ready().await;
    let before = json!([{"name": "changed", "region": ""}, {"name": "deleted"}]);
    shows(&fleet, &server, false, before.clone()).await;
    eventually(async || (fleet.proxy.requests("/shoots?&watch") > 0).then_some(()).ok_or("a watch".into())).await;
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
