//! Status patches while KKP's own controllers write to the same Clusters.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
    pin::pin,
};

use futures::{AsyncBufReadExt, TryStreamExt, future::join_all};
use http::Method;
use serde_json::{Map, Value, json};

use crate::support::{
    Fault, Kube, PROTOCOLS,
    peers::{
        kubermatic::{ControlPlane, Kubermatic},
        offline,
    },
};

const PATCHES: usize = 1000;
const CLUSTERS: [&str; 4] = ["a", "b", "c", "d"];
/// Starts the type of each condition that the test sets through Espalier.
const OURS: &str = "Ours";
const CLUSTERS_PATH: &str = "/apis/kubermatic.k8c.io/v1/clusters";
const END: &str = "test.espalier.dev/end";

/// One version of a Cluster's status, taken apart by writer.
#[derive(Debug)]
struct Revision {
    ours: Map<String, Value>,
    kkps: Value,
}

impl Revision {
    fn of(mut status: Value) -> Self {
        let conditions = std::mem::take(status["conditions"].as_object_mut().unwrap());
        let (ours, kkps): (Map<_, _>, Map<_, _>) = conditions.into_iter().partition(|(name, _)| name.starts_with(OURS));
        status["conditions"] = kkps.into();
        Self { ours, kkps: status }
    }
}

/// Every version of each Cluster, from the one in `list` until it gets the annotation [`END`].
async fn record(seed: Kube, mut list: Value) -> BTreeMap<String, Vec<Revision>> {
    let mut versions: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap();
    let (mut position, mut ended) = (list["metadata"]["resourceVersion"].take(), BTreeSet::new());
    // The API server drops a watch that falls behind, so it may take several.
    while ended.len() < CLUSTERS.len() {
        let path = format!("{CLUSTERS_PATH}?watch=true&resourceVersion={}", position.as_str().unwrap());
        let stream = seed.client.request_stream(http::Request::get(path).body(Vec::new()).unwrap()).await.unwrap();
        let mut lines = pin!(stream.lines());
        while ended.len() < CLUSTERS.len()
            && let Ok(Some(line)) = lines.try_next().await
        {
            let mut event: Value = serde_json::from_str(&line).unwrap();
            assert_eq!(event["type"], "MODIFIED", "{line:.500}");
            let metadata = &event["object"]["metadata"];
            position = metadata["resourceVersion"].clone();
            if metadata["annotations"][END].is_string() {
                ended.insert(metadata["name"].to_string());
            }
            versions.push(event["object"].take());
        }
    }
    let mut histories: BTreeMap<String, Vec<Revision>> = BTreeMap::new();
    for mut cluster in versions {
        let history = histories.entry(cluster["metadata"]["name"].to_string()).or_default();
        history.push(Revision::of(cluster["status"].take()));
    }
    histories
}

/// The scheduler fails and recovers, and KKP must report each change.
async fn make_kkp_write(plane: &ControlPlane) {
    for (ready, health) in [(1, "HealthStatusUp"), (0, "HealthStatusProvisioning")] {
        plane.set_ready("Deployment", "scheduler", ready).await;
        plane.cluster.becomes(json!({"status": {"extendedHealth": {"scheduler": health}}})).await;
    }
}

/// Has KKP write without a pause. It begins while a write of Espalier's is `held`, which is then sure to be stale.
async fn keep_kkp_writing(plane: &ControlPlane, held: &Fault, is_over: &Cell<bool>) {
    held.reached().await;
    make_kkp_write(plane).await;
    held.lift();
    while !is_over.get() {
        make_kkp_write(plane).await;
    }
}

/// Checks that no write has touched what the other side wrote. Returns how many of the writes were Espalier's.
fn check_history(history: &[Revision]) -> usize {
    let mut our_writes = 0;
    for (before, after) in history.iter().zip(&history[1..]) {
        assert!(before.ours.iter().all(|(name, it)| after.ours.get(name) == Some(it)), "one of our updates was lost");
        if before.ours.len() < after.ours.len() {
            assert_eq!(before.kkps, after.kkps, "a write of ours changed what KKP had written");
            our_writes += 1;
        }
    }
    assert_eq!(history.last().unwrap().ours.len(), PATCHES / CLUSTERS.len());
    our_writes
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_thousand_concurrent_patches_lose_no_update_of_kkps_or_ours() {
    offline::run(async || {
        let kkp = Kubermatic::start().await;
        let planes = join_all(CLUSTERS.map(|name| kkp.create_cluster(name, name))).await;
        let values = json!({"readOnly": false, "apiWrites": ["kubermatic-status"]});
        let replicas = [kkp.serve(&values, &[]).await, kkp.serve(&values, &[]).await];
        let apis: Vec<_> = replicas.iter().flat_map(|server| PROTOCOLS.map(|protocol| server.api(protocol))).collect();
        let list = kkp.seed.request(Method::GET, CLUSTERS_PATH, &Value::Null).await.unwrap();
        let histories = tokio::spawn(record(kkp.seed.clone(), list));

        let patch = async |index: usize| {
            let (api, cluster) = (&apis[index / planes.len() % apis.len()], &planes[index % planes.len()].cluster);
            let condition = json!({"type": format!("{OURS}{index}"), "status": "True"});
            let answer = api.ok("PatchClusterStatus", json!({"name": cluster.name, "conditions": [condition]})).await;
            assert_eq!(answer["changed"], true);
        };
        let is_over = Cell::new(false);
        let patch_all = async {
            join_all((0..PATCHES).map(patch)).await;
            is_over.set(true);
        };
        let hold = |plane: &ControlPlane| kkp.seed_proxy.hold(&format!("PATCH {}/status", plane.cluster.path()));
        let faults: Vec<Fault> = planes.iter().map(hold).collect();
        let kkps_writes = planes.iter().zip(&faults).map(|(plane, fault)| keep_kkp_writing(plane, fault, &is_over));
        tokio::join!(join_all(kkps_writes), patch_all);

        for plane in &planes {
            plane.cluster.annotate(END, "now").await;
        }
        let our_writes: usize = histories.await.unwrap().values().map(|history| check_history(history)).sum();
        let conflicts = kkp.seed_proxy.writes().len() - our_writes;
        println!("Espalier stored the patches in {our_writes} writes, and met {conflicts} conflicts");
        assert!(conflicts >= CLUSTERS.len(), "a stale write was accepted");
    })
    .await;
}
