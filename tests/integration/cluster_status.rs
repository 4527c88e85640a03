//! Controller `cluster-status`.

use serde_json::{Value, json};
use tonic::Code;

use crate::{
    kubermatic::condition,
    support::{Cluster, Fleet, KKP_VERSION, Object, Protocol, REQUIRED_CONDITIONS, assert_includes, merged, workload},
};

const CLUSTER_STATUS: [&str; 2] = ["--controllers", "cluster-status"];
const OURS: &str = "EspalierControllerReconciledSuccessfully";

/// A ready control plane. Returns its etcd.
async fn control_plane(fleet: &Fleet, cluster: &Object) -> Object {
    fleet.kube.object("v1", "Namespace", "", &cluster.name).create(json!({})).await;
    let ready = |replicas: i32, settled: &str| {
        let status =
            json!({"replicas": replicas, "updatedReplicas": replicas, "readyReplicas": replicas, settled: replicas});
        merged(workload(replicas), &json!({"status": status}))
    };
    for name in ["apiserver", "controller-manager", "scheduler", "usercluster-controller"] {
        fleet.kube.object("apps/v1", "Deployment", &cluster.name, name).create(ready(1, "availableReplicas")).await;
    }
    fleet.kube.object("apps/v1", "StatefulSet", &cluster.name, "etcd").create(ready(3, "currentReplicas")).await
}

/// Scenario: a new cluster looked broken.
#[tokio::test]
async fn a_new_cluster_is_provisioning_until_it_is_initialised_for_good() {
    let fleet = Fleet::new().await;
    let stale = REQUIRED_CONDITIONS[3];
    let conditions: Value = REQUIRED_CONDITIONS
        .into_iter()
        .map(|it| (it, condition("True", if it == stale { "v2.30.0" } else { KKP_VERSION })))
        .collect();
    let health = json!({"cloudProviderInfrastructure": "HealthStatusUp", "logging": "HealthStatusDown"});
    let cluster = fleet.cluster("a", json!({"status": {"conditions": conditions, "extendedHealth": health}})).await;
    let server = fleet.serve(&CLUSTER_STATUS).await;
    let status = |health: &str, up_to_date: &str, initialized: Value, phase: &str| {
        let health = json!({"etcd": health, "logging": "HealthStatusDown"});
        json!({"status": {"phase": phase, "extendedHealth": health, "conditions": {
            "SeedResourcesUpToDate": {"status": up_to_date},
            "ClusterInitialized": {"status": initialized},
            OURS: {"status": "True", "kubermaticVersion": KKP_VERSION},
        }}})
    };
    cluster.becomes(status("HealthStatusProvisioning", "False", Value::Null, "Creating")).await;

    let etcd = control_plane(&fleet, &cluster).await;
    cluster.becomes(status("HealthStatusUp", "True", Value::Null, "Creating")).await;
    let api = server.api(Protocol::Rest);
    let waiting = json!({
        "missingConditions": [stale],
        "waitingFor": [format!("condition {stale} is from v2.30.0, not {KKP_VERSION}")],
    });
    api.shows("GetCluster", json!({"name": cluster.name}), waiting).await;

    api.ok("PatchClusterStatus", json!({"name": cluster.name, "conditions": [{"type": stale, "status": "True"}]}))
        .await;
    cluster.becomes(status("HealthStatusUp", "True", json!("True"), "Running")).await;
    etcd.set_status(json!({"readyReplicas": 1})).await;
    cluster.becomes(status("HealthStatusDown", "False", json!("True"), "Running")).await;

    cluster.patch(json!({"metadata": {"finalizers": ["kubermatic.k8c.io/test"]}})).await;
    cluster.delete().await;
    cluster.becomes(json!({"status": {"phase": "Terminating"}})).await;
}

#[tokio::test]
async fn it_leaves_paused_clusters_and_those_of_other_workers() {
    let fleet = Fleet::new().await;
    let paused = fleet.cluster("paused", json!({"spec": {"pause": true}})).await;
    let kkps = fleet.cluster("kkps", json!({"metadata": {"labels": {"worker-name": null}}})).await;
    let server = fleet.serve(&CLUSTER_STATUS).await;
    server.concludes("cluster-status", &paused.name, "paused").await;
    server.concludes("cluster-status", &kkps.name, "another worker name").await;
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);

    paused.patch(json!({"spec": {"pause": false}})).await;
    paused.becomes(json!({"status": {"conditions": {OURS: {"status": "True"}}}})).await;
}

/// A KubermaticConfiguration speaks for the whole cluster, so this test has its own.
#[tokio::test]
async fn beside_kkp_it_takes_kkps_version_and_needs_a_worker_name() {
    let cluster = Cluster::complete().await;
    let fleet = Fleet::on(&cluster).await;
    let unnamed = fleet.cluster("unnamed", json!({"metadata": {"labels": {"worker-name": null}}})).await;
    let server = fleet.spawn(&["--seed", "a", "--controllers", "cluster-status"]).await.ready().await;
    let api = server.api(Protocol::Grpc);
    let request = json!({"name": unnamed.name, "conditions": [{"type": "A", "status": "True"}]});
    api.fails("PatchClusterStatus", request.clone(), Code::FailedPrecondition, "UnknownKubermaticVersion").await;
    assert!(unnamed.event("UnknownKubermaticVersion").await.contains("--kubermatic-version"));

    let configuration = fleet.configuration().await;
    configuration.set_status(json!({"kubermaticVersion": "v2.29.4"})).await;
    server.concludes("cluster-status", &unnamed.name, "--worker-name").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);
    assert_includes(
        &api.ok("PatchClusterStatus", request).await["cluster"],
        &json!({"conditions": [{"kubermaticVersion": "v2.29.4"}]}),
    );

    let named = fleet.cluster("named", json!({})).await;
    let _named_server =
        fleet.spawn(&["--seed", "a", "--controllers", "cluster-status", "--worker-name", &fleet.id]).await;
    for version in ["v2.29.4", "v2.30.0"] {
        configuration.set_status(json!({"kubermaticVersion": version})).await;
        named.becomes(json!({"status": {"conditions": {OURS: {"kubermaticVersion": version}}}})).await;
    }

    // KKP's own Deployment counts too, and without either sign the Clusters are free.
    let kkp = fleet
        .kube
        .object("apps/v1", "Deployment", &fleet.namespace, "kubermatic-seed-controller-manager")
        .create(workload(0))
        .await;
    configuration.delete().await;
    let flagged = fleet.spawn(&["--seed", "a", "--controllers", "cluster-status", "--kubermatic-version", "v3"]).await;
    flagged.concludes("cluster-status", &unnamed.name, "--worker-name").await;
    kkp.delete().await;
    unnamed.becomes(json!({"status": {"conditions": {OURS: {"kubermaticVersion": "v3"}}}})).await;
}

#[tokio::test]
async fn a_shadow_reports_what_it_derives_and_not_its_own_condition() {
    let fleet = Fleet::new().await;
    let cluster = fleet.cluster("a", json!({})).await;
    let config = fleet.file("config.yaml", "shadow: {gracePeriod: 1s}");
    let shadow = fleet.serve(&["--shadow", "cluster-status", "--config", &config]).await;
    let api = shadow.api(Protocol::Rest);
    let report =
        api.shows("ListShadowWrites", json!({}), json!({"writes": [{"name": cluster.name}]})).await.to_string();
    assert!(report.contains("/status/phase") && !report.contains(OURS), "{report}");

    // KKP writes the same status, but never that condition.
    let owner = fleet.serve(&CLUSTER_STATUS).await;
    owner.concludes("cluster-status", &cluster.name, "the status is current").await;
    drop(owner);
    cluster.set_status(json!({"conditions": {OURS: null}})).await;
    let shadow = fleet.serve(&["--shadow", "cluster-status"]).await;
    shadow.concludes("cluster-status", &cluster.name, "the status is current").await;
}
