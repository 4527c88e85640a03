use serde_json::json;
use tonic::{Code, transport::Channel};

use super::reading_shoots;
use crate::support::{CORE, Fleet, PROTOCOLS, Protocol, eventually, merged};

#[tokio::test]
async fn rows_come_change_and_leave_in_every_list() {
    for protocol in PROTOCOLS {
        let fleet = Fleet::new().await;
        let shoot = fleet.shoot("a", json!({})).await;
        let server = fleet.serve(&[]).await;
        let api = server.api(protocol);
        let own = format!("fleet={}", fleet.id);
        let mut awake = api.watch("WatchShoots", json!({"namespace": fleet.namespace, "hibernated": false})).await;
        let mut machines = api.watch("WatchWorkerStates", json!({"namespace": fleet.namespace})).await;
        let mut clusters = api.watch("WatchClusters", json!({"labelSelector": own})).await;
        let mut seeds = api.watch("WatchSeeds", json!({"name": fleet.id})).await;
        awake.shows(json!([{"name": "a"}])).await;

        let worker = shoot.worker(json!({})).await;
        shoot.pool("pool", 2).await;
        awake.shows(json!([{"machines": {"ready": 2}}])).await;
        machines.shows(json!([{"machineDeployments": [{"machines": [{}, {}]}]}])).await;
        worker.delete().await;
        machines.shows(json!([])).await;
        fleet.kube.object(CORE, "Seed", "", &fleet.id).create(json!({"spec": {}})).await;
        seeds.shows(json!([{"shoots": 1}])).await;
        fleet.shoot("b", json!({})).await;
        seeds.shows(json!([{"shoots": 2}])).await;
        shoot.shoot.set_status(json!({"hibernated": true})).await;
        awake.shows(json!([{"name": "b"}])).await;
        let cluster = fleet.cluster("c", json!({})).await;
        clusters.shows(json!([{"overallHealth": "progressing"}])).await;
        cluster.delete().await;
        clusters.shows(json!([])).await;

        api.fails("WatchShoots", json!({"health": "fine"}), Code::InvalidArgument, "health").await;
        server.process.signal("TERM");
        assert_eq!(awake.end().await.code, Code::Unavailable);
        assert!(server.process.exit().await.success() && !server.process.output().contains("cut off"));
    }
}

#[tokio::test]
async fn a_revoked_right_or_token_ends_the_stream_and_a_new_right_widens_it() {
    let fleet = Fleet::new().await;
    let other = Fleet::new().await;
    fleet.shoot("own", json!({})).await;
    other.shoot("later", json!({})).await;
    let [revoked, expired] = [
        fleet.user("revoked", &fleet.namespace, reading_shoots()).await,
        fleet.user("expired", &fleet.namespace, reading_shoots()).await,
    ];
    let server = fleet.serve(&[]).await;
    let mut revoked = server.api(Protocol::Rest).with_token(Some(&revoked)).watch("WatchShoots", json!({})).await;
    let mut expired = server.api(Protocol::Grpc).with_token(Some(&expired)).watch("WatchShoots", json!({})).await;
    revoked.shows(json!([{"name": "own"}])).await;
    fleet.kube.object("v1", "ServiceAccount", &fleet.namespace, "expired").delete().await;

    let binding = |namespace| {
        fleet.kube.object("rbac.authorization.k8s.io/v1", "RoleBinding", namespace, &format!("{}-revoked", fleet.id))
    };
    let copy = merged(binding(&fleet.namespace).get().await, &json!({"metadata": null}));
    let granted = binding(&other.namespace).create(copy).await;
    revoked.shows(json!([{}, {}])).await;
    granted.delete().await;
    assert_eq!([revoked.end().await.code, expired.end().await.code], [Code::PermissionDenied, Code::Unauthenticated]);
}

#[tokio::test]
async fn a_reader_that_takes_nothing_is_cut_off_and_holds_up_no_other() {
    let fleet = Fleet::new().await;
    let labels: serde_json::Value = (0..1500).map(|index| (format!("label-{index}"), "x".repeat(60))).collect();
    let shoot = fleet.shoot("a", json!({"metadata": {"labels": labels}})).await.shoot;
    let server = fleet.serve(&[]).await;
    let mut narrow = server.api(Protocol::Grpc);
    let request = json!({"namespace": fleet.namespace});
    narrow.channel = Channel::from_shared(narrow.url.clone()).unwrap().initial_stream_window_size(1024).connect_lazy();
    let mut slow = narrow.watch("WatchShoots", request.clone()).await;
    let mut quick = server.api(Protocol::Grpc).watch("WatchShoots", request).await;
    for round in 0..12 {
        shoot.patch(json!({"metadata": {"labels": {"round": round.to_string()}}})).await;
        quick.shows(json!([{"labels": {"round": round.to_string()}}])).await;
    }
    eventually(async || server.process.output().contains("has taken nothing").then_some(()).ok_or("the cut".into()))
        .await;
    assert_eq!(slow.end().await.code, Code::ResourceExhausted);
}
