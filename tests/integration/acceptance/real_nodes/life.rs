//! A workload on real nodes, through a Shoot's whole life.

use std::fs;

use serde_json::{Value, json};

use super::Cluster;
use crate::support::{
    BUSYBOX, Sandbox, eventually,
    images::{self, Image},
    scratch_dir,
};

const NAMESPACE: &str = "shoot--local--mine";

/// A Pod reaches a Service by its name, whose only Pod is on another node.
async fn services_logs_and_exec_work(cluster: &Cluster<'_>) {
    let (callers, served) = (cluster.runs("web", 2).await, cluster.runs("pulled", 1).await.remove(0));
    let far_away = callers.iter().find(|pod| pod["spec"]["nodeName"] != served["spec"]["nodeName"]).unwrap();
    assert_eq!(cluster.calls(far_away, "pulled").await, served["spec"]["nodeName"]);
    assert_eq!(cluster.kubectl("logs deployment/pulled").await, "pulled\n");
    // The API server reaches a Pod, as it does for a webhook.
    let answer = cluster.kubectl("get --raw /api/v1/namespaces/default/services/pulled:80/proxy/index.html").await;
    assert_eq!(answer.trim(), served["spec"]["nodeName"]);
}

async fn nodes_have_joined_by_their_tokens(cluster: &Cluster<'_>) {
    let requests = cluster.kube.list("certificates.k8s.io/v1", "CertificateSigningRequest", "").await;
    let askers = requests.iter().map(|request| request["spec"]["username"].as_str().unwrap());
    assert_eq!(askers.filter(|user| user.starts_with("system:bootstrap:")).count(), 2);
    let info = cluster.kube.object("v1", "ConfigMap", "kube-system", "shoot-info").get().await;
    assert_eq!(info["data"]["shootName"], "mine");
    cluster.shoot.reports("EveryNodeReady", "True", "EveryNodeReady").await;
    eventually(async || {
        let said = cluster.shoot.reports("SystemComponentsHealthy", "True", "SystemComponentsRunning").await;
        said["message"].as_str().unwrap().contains("reaches a kubelet").then_some(()).ok_or(said.to_string())
    })
    .await;
}

async fn a_setting_reaches_the_running_nodes(cluster: &Cluster<'_>) {
    let nodes = cluster.nodes().await;
    cluster.change(json!({"kubernetes": {"kubelet": {"maxPods": 77}}}), "Reconcile").await;
    for node in cluster.kube.list("v1", "Node", "").await {
        let node = cluster.kube.object("v1", "Node", "", node["metadata"]["name"].as_str().unwrap());
        node.becomes(json!({"status": {"capacity": {"pods": "77"}}})).await;
    }
    assert_eq!(cluster.nodes().await, nodes);
}

async fn the_pool_scales(cluster: &Cluster<'_>) {
    for count in [3, 2] {
        cluster.change(cluster.pool_with(json!({"minimum": count, "maximum": count})).await, "Reconcile").await;
        eventually(async || (cluster.nodes().await.len() == count).then_some(()).ok_or(format!("{count} Nodes"))).await;
    }
}

/// A budget that allows nothing stops the roll, and one that allows one Pod at a time is kept.
async fn the_pool_rolls_within_a_budget(cluster: &Cluster<'_>) {
    let (old_nodes, pods) = (cluster.nodes().await, containers(&cluster.runs("web", 2).await));
    let spec = json!({"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}});
    let budget = cluster.kube.object("policy/v1", "PodDisruptionBudget", "default", "web");
    let budget = budget.create(json!({"spec": spec})).await;
    let new_image = cluster.pool_with(json!({"machine": {"image": {"version": "1.1.0"}}})).await;
    cluster.shoot.patch(json!({"spec": new_image})).await;

    // Once all other Pods have left a cordoned Node, ours has been asked for too.
    eventually(async || {
        let cordoned = cluster.kubectl("get nodes --field-selector=spec.unschedulable=true -o name").await;
        let node = cordoned.trim().strip_prefix("node/").ok_or("a cordoned Node")?;
        let left = cluster.kubectl(&format!("get pods -A --field-selector=spec.nodeName={node} -o name")).await;
        left.lines().all(|pod| pod.contains("/web-") || pod.contains("/kube-proxy-")).then_some(()).ok_or(left)
    })
    .await;
    assert_eq!(containers(&cluster.ready_pods("web").await), pods);

    budget.patch(json!({"spec": {"minAvailable": 1}})).await;
    eventually(async || {
        assert!(!cluster.ready_pods("web").await.is_empty(), "the budget was broken");
        let is_rolled = cluster.nodes().await.iter().all(|node| !old_nodes.contains(node));
        is_rolled.then_some(()).ok_or("the old Nodes to go".into())
    })
    .await;
    cluster.has_carried_out("Reconcile").await;
    let secrets =
        cluster.kubectl("get secrets -n kube-system -l gardener.cloud/role=operating-system-config -o name").await;
    assert_eq!(secrets.lines().count(), 1, "{secrets}");
}

/// The ID of each Pod's container, which a restart would change.
fn containers(pods: &[Value]) -> Vec<Value> {
    pods.iter().map(|pod| pod["status"]["containerStatuses"][0]["containerID"].clone()).collect()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs user namespaces and busybox"]
async fn a_workload_runs_while_its_shoot_scales_rolls_sleeps_and_moves() {
    let home = scratch_dir();
    let registry = images::registry("127.0.0.1:0", vec![("busybox", Image::busybox())]).await;
    let sandbox = Sandbox::with_real_nodes(home.path()).await;
    let cluster = Cluster::create(&sandbox, &json!({"spec": {"seedName": "local"}})).await;
    cluster.deploy("web", BUSYBOX, 2).await;
    cluster.deploy("pulled", &format!("localhost:{}/busybox:1", registry.port()), 1).await;
    cluster.has_carried_out("Create").await;
    nodes_have_joined_by_their_tokens(&cluster).await;
    services_logs_and_exec_work(&cluster).await;

    a_setting_reaches_the_running_nodes(&cluster).await;
    the_pool_scales(&cluster).await;
    the_pool_rolls_within_a_budget(&cluster).await;
    services_logs_and_exec_work(&cluster).await;

    let machines = sandbox.dir.join("logs/machines").join(NAMESPACE);
    cluster.change(json!({"hibernation": {"enabled": true}}), "Reconcile").await;
    assert!(!machines.exists(), "{:?}", fs::read_dir(machines));
    cluster.change(json!({"hibernation": {"enabled": false}}), "Reconcile").await;
    services_logs_and_exec_work(&cluster).await;

    let before = (cluster.nodes().await, containers(&cluster.runs("web", 2).await));
    cluster.change(json!({"seedName": "local-2"}), "Restore").await;
    services_logs_and_exec_work(&cluster).await;
    // The kubelets report to the new control plane, so what it says of the containers is not only from the backup.
    cluster.deploy("later", BUSYBOX, 2).await;
    cluster.runs("later", 2).await;
    assert_eq!((cluster.nodes().await, containers(&cluster.runs("web", 2).await)), before);

    cluster.shoot.confirm_and_delete().await;
    cluster.shoot.disappears().await;
    assert!(!machines.exists());
}
