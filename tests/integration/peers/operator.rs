//! Keeps Gardener's manager stopped where gardener-operator has installed it, by the steps of the hand-over guide.
//!
//! gardener-operator itself does not run. It puts the manager's Deployment into a ManagedResource, changes that in an
//! upgrade, and waits until it is healthy. The test does the same, beside the real gardener-resource-manager and
//! Kubernetes' own controllers.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Cluster, Kube, Object, Process, eventually,
    peers::{self, free_ports, gardener},
    program, reference_documents, scratch_dir,
};

const NAME: &str = "gardener-controller-manager";

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR and ESPALIER_REFERENCE_DIR"]
async fn the_manager_stays_at_zero_through_an_upgrade_which_still_succeeds() {
    let cluster = Cluster::bare().await;
    let kube = cluster.kube().await;
    kube.install(reference_documents("crds/gardener/10-crd-resources.gardener.cloud_managedresources.yaml")).await;
    kube.object("v1", "Namespace", "", "garden").create(json!({})).await;
    let dir = scratch_dir();
    let _programs = start_controllers(&cluster, dir.path()).await;
    let deployment = kube.object("apps/v1", "Deployment", "garden", NAME);
    let resource = install(&kube, "v1").await;
    let replicas = |count: u8| json!({"spec": {"replicas": count}});
    deployment.becomes(replicas(1)).await;

    deployment.patch(replicas(0)).await;
    install(&kube, "v2").await;
    deployment
        .becomes(json!({"spec": {"replicas": 1, "template": {"spec": {"containers": [{"image": "manager:v2"}]}}}}))
        .await;

    let guide = include_str!("../../../docs/guides/hand-over.md");
    let steps: Vec<&str> = guide.lines().filter(|line| line.starts_with("kubectl --kubeconfig runtime.yaml")).collect();
    let [_export, autoscale, stop, delete_autoscaler, start] = steps[..] else { panic!("{steps:#?}") };
    let run = async |step: &str| {
        let arguments = shlex::split(step).unwrap().into_iter().skip(3);
        let mut kubectl = program(&gardener::kubernetes_programs().await.join("kubectl"));
        kubectl.arg("--kubeconfig").arg(cluster.kubeconfig()).args(arguments).env("HOME", dir.path());
        crate::support::Ran::of(&mut kubectl).await.success();
    };
    run(autoscale).await;
    run(stop).await;
    let autoscaler = kube.object("autoscaling/v2", "HorizontalPodAutoscaler", "garden", NAME);
    autoscaler.reports("ScalingActive", "False", "ScalingDisabled").await;

    install(&kube, "v3").await;
    deployment
        .becomes(json!({"spec": {"replicas": 0, "template": {"spec": {"containers": [{"image": "manager:v3"}]}}}}))
        .await;
    is_healthy(&resource).await;
    assert_eq!(deployment.get().await["spec"]["replicas"], 0);

    run(delete_autoscaler).await;
    run(start).await;
    deployment.becomes(replicas(1)).await;
}

/// Creates or upgrades the manager's ManagedResource, whose Secret has a new name for each content.
async fn install(kube: &Kube, version: &str) -> Object {
    let labels = json!({"app": "gardener", "role": "controller-manager"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": NAME, "image": format!("manager:{version}")}]}});
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": NAME, "namespace": "garden"},
        "spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": pod},
    });
    let secret = kube.object("v1", "Secret", "garden", &format!("manager-{version}"));
    let secret = secret.create(json!({"stringData": {"objects.yaml": deployment.to_string()}})).await;
    let resource =
        kube.object("resources.gardener.cloud/v1alpha1", "ManagedResource", "garden", &format!("{NAME}-runtime"));
    resource.clone().put(json!({"spec": {"secretRefs": [{"name": secret.name}]}})).await;
    resource
}

/// Waits for what gardener-operator waits for.
async fn is_healthy(resource: &Object) {
    eventually(async || {
        let Value::Object(object) = resource.get().await else { unreachable!() };
        let is_observed = object["status"]["observedGeneration"] == object["metadata"]["generation"];
        is_observed.then_some(()).ok_or("the ManagedResource to be observed".into())
    })
    .await;
    resource.reports("ResourcesApplied", "True", "ApplySucceeded").await;
    resource.reports("ResourcesHealthy", "True", "ResourcesHealthy").await;
}

async fn start_controllers(cluster: &Cluster, dir: &std::path::Path) -> [Process; 2] {
    let mut kubernetes = program(&gardener::kubernetes_programs().await.join("kube-controller-manager"));
    kubernetes.args(["--controllers=deployment,replicaset,horizontalpodautoscaling", "--leader-elect=false"]);
    kubernetes.args(["--horizontal-pod-autoscaler-sync-period=1s", "--secure-port=0", "--kubeconfig"]);

    let [webhook_port, probe_port, metrics_port] = free_ports();
    let on_loopback = |port: u16| json!({"bindAddress": "127.0.0.1", "port": port});
    let certificate = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fs::write(dir.join("tls.crt"), certificate.cert.pem()).unwrap();
    fs::write(dir.join("tls.key"), certificate.signing_key.serialize_pem()).unwrap();
    let config = json!({
        "apiVersion": "resourcemanager.config.gardener.cloud/v1alpha1",
        "kind": "ResourceManagerConfiguration",
        "sourceClientConnection": {"kubeconfig": cluster.kubeconfig()},
        "targetClientConnection": {"kubeconfig": cluster.kubeconfig()},
        "leaderElection": {"leaderElect": false},
        "server": {
            "webhooks": {"bindAddress": "127.0.0.1", "port": webhook_port, "tls": {"serverCertDir": dir}},
            "healthProbes": on_loopback(probe_port),
            "metrics": on_loopback(metrics_port),
        },
    });
    fs::write(dir.join("config.json"), config.to_string()).unwrap();
    let mut resource_manager = program(&peers::path("gardener-resource-manager"));
    resource_manager.arg("--config").arg(dir.join("config.json"));
    let programs = [Process::spawn(kubernetes.arg(cluster.kubeconfig())), Process::spawn(&mut resource_manager)];
    programs[1].line_with(&["Starting workers"]).await;
    programs
}
