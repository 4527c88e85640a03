//! After each fault, one write is due. It must be made once, and the caches must be whole again.

use futures::StreamExt;
use serde_json::json;

use super::{corrected, drift, scalings};
use crate::support::{CORE, Cluster, Fleet, Protocol, assert_includes, eventually};

const SHOOTS: &str = "/v1beta1/shoots?";

#[tokio::test]
async fn no_fault_of_the_api_server_loses_or_doubles_a_write() {
    let mut cluster = Cluster::complete().await;
    let fleet = Fleet::on(&cluster).await;
    let (shoot, proxy) = (fleet.shoot("a", json!({})).await, &fleet.proxy);
    let mcm = shoot.mcm(1).await;
    // More than a page.
    let filler = |index: usize| fleet.kube.object(CORE, "Shoot", &fleet.namespace, &format!("filler-{index}"));
    futures::stream::iter(0..120)
        .for_each_concurrent(8, async |index| drop(filler(index).create(json!({"spec": {}})).await))
        .await;
    let config = fleet.file("config.yaml", "limits: {silentWatchTimeout: 3s}");
    let server = fleet.serve(&["--controllers", "mcm", "--config", &config]).await;
    let api = server.api(Protocol::Rest);
    let mut watch = api.watch("WatchShoots", json!({"text": "filler-11"})).await;
    let garden_is = async |is_stale: bool, total: usize| {
        api.shows(
            "ListShoots",
            json!({"pageSize": 1}),
            json!({"totalSize": total, "sources": [{"stale": is_stale}, {}]}),
        )
        .await;
    };
    let recovers = async |writes: usize, total: usize| {
        corrected(&mcm).await;
        garden_is(false, total).await;
        server.concludes("mcm", "a", "Left machine-controller-manager at 1").await;
        assert_eq!(scalings(proxy), writes);
    };

    for (round, status) in [410, 429, 500, 503].into_iter().enumerate() {
        let burst = proxy.fail("/apis/apps/", status);
        let other = proxy.fail(SHOOTS, status);
        let earlier = proxy.requests(SHOOTS);
        drift(&mcm).await;
        filler(110 + round).delete().await;
        eventually(async || (proxy.requests(SHOOTS) > earlier + 2).then_some(()).ok_or("retries".into())).await;
        burst.lift();
        other.lift();
        recovers(round + 1, 120 - round).await;
        assert!(proxy.requests(SHOOTS) < earlier + 60, "the retries after {status} are not spaced");
    }

    let refusal = proxy.fail("/scale", 500);
    drift(&mcm).await;
    refusal.reached().await;
    refusal.lift();
    recovers(5, 117).await;

    // A relist that breaks off must not pass for the whole fleet.
    let (second_page, cut) = (proxy.fail("continue=", 500), proxy.fail(SHOOTS, 410));
    cut.reached().await;
    cut.lift();
    second_page.reached().await;
    filler(114).delete().await;
    drift(&mcm).await;
    garden_is(true, 117).await;
    assert!(
        server
            .get("/metrics")
            .await
            .text()
            .await
            .unwrap()
            .contains(r#"espalier_caches{cluster="garden",state="stale"} 1"#)
    );
    second_page.lift();
    recovers(6, 116).await;

    // The watches go silent, first those that are open and then the new ones too. Other calls still work.
    proxy.mute("watch=true");
    drift(&mcm).await;
    recovers(7, 116).await;
    let stall = proxy.stall_watch("shoots");
    stall.reached().await;
    filler(115).delete().await;
    server.process.line_with(&["cannot watch shoots", "not answered"]).await;
    stall.lift();
    garden_is(false, 115).await;

    // The object is replaced while the server cannot see it.
    let blind = proxy.fail("/apis/apps/", 500);
    mcm.delete().await;
    shoot.mcm(0).await;
    blind.lift();
    recovers(8, 115).await;
    watch.shows(json!([{"name": "filler-11"}, {"name": "filler-116"}, {}, {}, {}])).await;

    cluster.restart().await;
    drift(&mcm).await;
    recovers(9, 115).await;
    assert_includes(&mcm.get().await, &json!({"metadata": {"generation": 4}}));
}
