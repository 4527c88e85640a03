//! Controller `plant`. The outside cluster is the garden itself.
//!
//! Gardener's API server no longer has Plants, so these tests always run on CRDs.

use serde_json::{Value, json};

use super::held_by;
use crate::support::{Garden, Object, assert_includes, merged};

const FINALIZER: &str = "core.gardener.cloud/plant";

fn kubeconfig(garden: &Garden, cluster: &Value, user: &Value) -> Value {
    let mut kubeconfig: Value =
        serde_saphyr::from_slice(&std::fs::read(garden.cluster().kubeconfig()).unwrap()).unwrap();
    json_patch::merge(&mut kubeconfig["clusters"][0]["cluster"], cluster);
    json_patch::merge(&mut kubeconfig["users"][0]["user"], user);
    json!({"stringData": {"kubeconfig": kubeconfig.to_string()}})
}

async fn plant(garden: &Garden, name: &str) -> Object {
    garden.local("Plant", name).create(json!({"spec": {"secretRef": {"name": "cloud"}}})).await
}

#[tokio::test]
async fn a_plant_shows_its_clusters_health_and_writes_only_changes() {
    let garden = Garden::of_crds().await;
    let as_is = json!({});
    let conditions = |pressure: &str| json!({"conditions": [{"type": "Ready", "status": "True"}, {"type": "DiskPressure", "status": pressure}]});
    let node = json!({"metadata": {"labels": {"topology.kubernetes.io/zone": "north-a"}}, "spec": {"providerID": "cloud://a"}});
    let node = garden
        .kube
        .object("v1", "Node", "", &garden.id)
        .create(merged(node, &json!({"status": conditions("False")})))
        .await;
    let plant = plant(&garden, "a").await;
    let server = garden.serve_with("plant", json!({"plant": {"syncPeriod": "100ms"}})).await;
    plant.reports("APIServerAvailable", "False", "APIServerDown").await;

    garden.secret.patch(kubeconfig(&garden, &as_is, &as_is)).await;
    plant.reports("APIServerAvailable", "True", "HealthzRequestSucceeded").await;
    plant.reports("EveryNodeReady", "True", "EveryNodeReady").await;
    let version = garden.kube.client.apiserver_version().await.unwrap().git_version;
    let info = json!({"cloud": {"type": "cloud", "region": "north-a"}, "kubernetes": {"version": version}});
    assert_includes(&plant.get().await["status"], &json!({"clusterInfo": info, "observedGeneration": 1}));
    let (writes, probes) = (garden.writes_to(&plant), server.reconciles("plant", "a").len());
    crate::support::eventually(async || {
        (server.reconciles("plant", "a").len() > probes + 3).then_some(()).ok_or("probes".into())
    })
    .await;
    assert_eq!(garden.writes_to(&plant), writes);

    node.set_status(conditions("Unknown")).await;
    assert!(
        plant.reports("EveryNodeReady", "False", "NodesUnhealthy").await["message"]
            .as_str()
            .unwrap()
            .contains(&node.name)
    );
    node.delete().await;
    garden.secret.patch(kubeconfig(&garden, &as_is, &json!({"token": "expired"}))).await;
    plant.reports("APIServerAvailable", "False", "HealthzRequestError").await;

    // A dead cluster must not go on looking healthy.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    garden.secret.patch(kubeconfig(&garden, &json!({"server": format!("https://{closed}")}), &as_is)).await;
    plant.reports("APIServerAvailable", "False", "HealthzRequestFailed").await;
    plant.reports("EveryNodeReady", "False", "Nodes not reachable").await;
    assert_includes(&plant.get().await["status"], &json!({"clusterInfo": null}));
    assert!(!server.process.output().contains(&garden.token));
}

#[tokio::test]
async fn a_kubeconfig_runs_nothing_and_reads_no_file() {
    let garden = Garden::of_crds().await;
    let marker = format!("{}.ran", garden.file("marker", ""));
    let plant = plant(&garden, "a").await;
    let server = garden.serve("plant").await;
    for (name, field) in [
        ("exec", json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [marker]})),
        ("auth-provider", json!({"name": "gcp", "config": {"cmd-path": "touch", "cmd-args": marker}})),
        ("tokenFile", json!(garden.file("token", &garden.token))),
    ] {
        garden.secret.patch(kubeconfig(&garden, &json!({}), &json!({"token": null, name: field}))).await;
        server.concludes("plant", "a", name).await;
        assert!(
            plant.reports("APIServerAvailable", "False", "APIServerDown").await["message"]
                .as_str()
                .unwrap()
                .contains(name)
        );
    }
    assert!(!std::fs::exists(marker).unwrap());
}

#[tokio::test]
async fn a_secret_is_held_for_as_long_as_any_plant_names_it() {
    let garden = Garden::of_crds().await;
    let (first, second) = (plant(&garden, "first").await, plant(&garden, "second").await);
    let next = garden.local("Secret", "next").create(json!({})).await;
    let _server = garden.serve("plant").await;
    for object in [&first, &second, &garden.secret] {
        object.becomes(held_by(&[FINALIZER])).await;
    }
    first.delete().await;
    first.disappears().await;
    assert_includes(&garden.secret.get().await, &held_by(&[FINALIZER]));
    second.patch(json!({"spec": {"secretRef": {"name": "next"}}})).await;
    garden.secret.becomes(held_by(&[])).await;
    next.becomes(held_by(&[FINALIZER])).await;
    second.delete().await;
    second.disappears().await;
    assert_includes(&next.get().await, &held_by(&[]));
}
