//! KKP Clusters in the answers that span the fleet, in a landscape that has no Gardener.

use serde_json::{Value, json};

use crate::support::{
    Api, Cluster, Fleet, KKP_VERSION, KUBERMATIC, Object, Protocol, REQUIRED_CONDITIONS, ago, assert_includes,
    own_crds, series,
};

/// A Cluster that is well, and runs this version.
fn running(version: &str) -> Value {
    let holds = json!({"status": "True", "kubermaticVersion": KKP_VERSION, "lastHeartbeatTime": ago(5)});
    let conditions: Value =
        REQUIRED_CONDITIONS.into_iter().chain(["ClusterInitialized"]).map(|name| (name, holds.clone())).collect();
    let components = "apiserver scheduler controller etcd cloudProviderInfrastructure userClusterControllerManager";
    let health: Value = components.split(' ').map(|name| (name, "HealthStatusUp")).collect();
    let versions: Value =
        ["controlPlane", "apiserver", "controllerManager", "scheduler"].map(|it| (it, version)).into_iter().collect();
    json!({"conditions": conditions, "extendedHealth": health, "versions": versions})
}

#[tokio::test]
async fn a_cluster_has_its_owner_its_machines_its_updates_its_backups_and_its_rollouts() {
    let cluster = Cluster::bare().await;
    let is_needed =
        |crd: &Value| ["kubermatic.k8c.io", "espalier.dev"].iter().any(|group| crd["spec"]["group"] == *group);
    cluster.kube().await.install(own_crds().into_iter().filter(is_needed).chain([machines_crd()])).await;
    let fleet = Fleet::on(&cluster).await;
    let spec = json!({"version": "1.34.1", "updateWindow": null});
    let object = json!({"metadata": {"labels": {"project-id": "p1"}}, "spec": spec, "status": running("1.34.1")});
    let kkp = fleet.cluster("a", object).await;
    fleet.kube.object("v1", "Namespace", "", &kkp.name).create(json!({})).await;
    let server = fleet.serve(&["--controllers", "rollout"]).await;
    let api = server.api(Protocol::Grpc);

    let owned = json!({"project": "p1", "owner": "user@example.com"});
    let row = api.ok("GetCluster", json!({"name": kkp.name})).await;
    assert_includes(&row, &owned);
    assert_includes(&row, &json!({"componentVersions": {"apiserver": "1.34.1"}, "attention": {"level": "ok"}}));
    assert_includes(&api.ok("ListPools", json!({"version": "<1.34.3"})).await, &json!({"pools": [owned]}));
    foresees_the_automatic_update(&fleet, &api, &kkp).await;
    judges_the_backups(&fleet, &api, &kkp).await;
    describes_the_machines(&fleet, &cluster, &api, &kkp).await;

    api.ok("CreateRollout", json!({"name": "r", "all": true, "kubernetesVersion": "1.34.3", "soak": "0s"})).await;
    api.shows("GetRollout", json!({"name": "r"}), json!({"clusters": [{"kind": "Cluster", "state": "Updating"}]}))
        .await;
    assert_includes(
        &kkp.get().await,
        &json!({"spec": {"version": "1.34.3"}, "status": {"address": {"adminToken": "secret-admin-token"}}}),
    );
    kkp.set_status(running("1.34.3")).await;
    api.shows("GetRollout", json!({"name": "r"}), json!({"state": "Succeeded"})).await;
    let timeline = api.ok("GetClusterTimeline", json!({"name": kkp.name})).await.to_string();
    assert!(
        timeline.contains("Rollout r changed it") && timeline.contains("has failed: the bucket is full"),
        "{timeline}"
    );
}

async fn foresees_the_automatic_update(fleet: &Fleet, api: &Api, kkp: &Object) {
    let update = json!({"from": "<1.34.3", "to": "1.34.3", "automatic": true});
    let versions = json!({"versions": ["1.34.1", "1.34.3"], "updates": [update]});
    fleet.configuration().await.patch(json!({"spec": {"versions": versions}})).await;
    let event =
        json!({"kind": "FORECAST_KIND_AUTO_UPGRADE", "objectKind": "Cluster", "name": kkp.name, "to": "1.34.3"});
    api.shows("GetForecast", json!({}), json!({"events": [event], "partial": false})).await;
    assert_includes(&api.ok("DescribeCluster", json!({"name": kkp.name})).await, &json!({"next": [event]}));
}

async fn judges_the_backups(fleet: &Fleet, api: &Api, kkp: &Object) {
    let name = json!({"name": kkp.name});
    api.shows("GetClusterBackupReadiness", name.clone(), json!({"freshness": "not-expected"})).await;
    let completed = json!({"backupPhase": "Completed", "backupFinishedTime": ago(50)});
    let failed = json!({"backupPhase": "Failed", "backupFinishedTime": ago(10), "backupMessage": "the bucket is full"});
    let config = json!({"spec": {"schedule": "@every 20m"}, "status": {"currentBackups": [completed, failed]}});
    let config = fleet.kube.object(KUBERMATIC, "EtcdBackupConfig", &kkp.name, "default").create(config).await;
    let overdue = json!({"freshness": "overdue", "reason": "the last backup has failed: the bucket is full", "saveTime": completed["backupFinishedTime"]});
    api.shows("ListBackupReadiness", json!({}), json!({"clusters": [overdue], "clusterCounts": {"overdue": 1}})).await;
    let scraped = series(&api.text("GetFleetMetrics", json!({})).await);
    let labels = format!(r#"kind="Cluster",name="{}",project="p1",seed="{}""#, kkp.name, fleet.id);
    assert_eq!(scraped.get(&format!("espalier_cluster_backup_overdue{{{labels}}}")), Some(&1.0));
    config.patch(json!({"spec": {"schedule": "@every 1h"}})).await;
    api.shows("GetClusterBackupReadiness", name, json!({"freshness": "fresh"})).await;
}

/// The test's own cluster stands for the user cluster too.
async fn describes_the_machines(fleet: &Fleet, cluster: &Cluster, api: &Api, kkp: &Object) {
    let describe = async || api.ok("DescribeCluster", json!({"name": kkp.name})).await;
    let unread = describe().await;
    assert!(
        unread["attention"]["level"] == "ok" && unread.to_string().contains("viewer-kubeconfig is missing"),
        "{unread}"
    );

    let kubeconfig = std::fs::read_to_string(cluster.kubeconfig()).unwrap();
    fleet
        .kube
        .object("v1", "Secret", &kkp.name, "viewer-kubeconfig")
        .create(json!({"stringData": {"kubeconfig": kubeconfig}}))
        .await;
    let joined = json!({"spec": {"providerSpec": {"token": "cloud-secret"}}, "status": {"nodeRef": {"name": "a"}}});
    let failed = json!({"status": {"errorReason": "CreateError", "errorMessage": "no quota"}});
    for (name, machine) in [("a", joined), ("b", failed)] {
        fleet.kube.object("cluster.k8s.io/v1alpha1", "Machine", "kube-system", name).create(machine).await;
    }
    let description = describe().await;
    assert_includes(&description["rootCause"], &json!({"kind": "Machine", "name": "b", "message": "no quota"}));
    assert!(description.to_string().contains("1/2 joined") && !description.to_string().contains("cloud-secret"));
}

fn machines_crd() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "metadata": {"name": "machines.cluster.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"}},
        "spec": {
            "group": "cluster.k8s.io", "scope": "Namespaced", "names": {"kind": "Machine", "plural": "machines"},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}],
        },
    })
}
