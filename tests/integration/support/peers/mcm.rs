//! The real MCM and its AWS driver, with the command line and the rights that Espalier deploys.

use std::{collections::BTreeSet, fs, path::Path, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{ec2::Ec2, free_ports, offline};
use crate::support::{Cluster, Kube, Object, Process, program, scratch_dir};

const NAME: &str = "machine-controller-manager";
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Plays the kubelet for one Deployment of MCM, and the provider's webhook that adds the driver to it.
pub struct Mcm {
    deployment: Object,
    namespace: String,
    /// Has the kubeconfigs `seed` and `shoot`.
    dir: TempDir,
}

impl Mcm {
    /// Also plays gardener-resource-manager, which applies MCM's rights in the Shoot and gets its token.
    pub async fn deployed_in(namespace: &str, seed: &Cluster, shoot: &Cluster) -> Self {
        let (on_seed, in_shoot, dir) = (seed.kube().await, shoot.kube().await, scratch_dir());
        let secrets = on_seed.list("v1", "Secret", namespace).await;
        let managed =
            secrets.iter().find(|it| it["metadata"]["name"].as_str().unwrap().starts_with("managedresource-"));
        for manifests in managed.unwrap()["data"].as_object().unwrap().values() {
            let manifests = BASE64_STANDARD.decode(manifests.as_str().unwrap()).unwrap();
            for object in serde_saphyr::from_slice_multiple::<Value>(&manifests).unwrap() {
                let text = |pointer: &str| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
                let (namespace, name) = (text("/metadata/namespace"), text("/metadata/name"));
                in_shoot.object(text("/apiVersion"), text("/kind"), namespace, name).put(object.clone()).await;
            }
        }
        in_shoot.object("v1", "ServiceAccount", "kube-system", NAME).put(json!({})).await;
        write_kubeconfig(&dir.path().join("seed"), seed, namespace).await;
        write_kubeconfig(&dir.path().join("shoot"), shoot, "kube-system").await;
        Self { deployment: on_seed.object("apps/v1", "Deployment", namespace, NAME), namespace: namespace.into(), dir }
    }

    /// Runs both programs whenever the Deployment has a replica. It never returns.
    pub async fn run(&self, cloud: &Ec2) {
        let mut running = None;
        loop {
            match self.deployment.try_get().await.filter(|it| it["spec"]["replicas"] != 0) {
                Some(deployment) => drop(running.get_or_insert_with(|| self.start(&deployment, cloud))),
                None => running = None,
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    fn start(&self, deployment: &Value, cloud: &Ec2) -> [Process; 2] {
        offline::assert_inside();
        let words = deployment["spec"]["template"]["spec"]["containers"][0]["command"].as_array().unwrap();
        let mut manager = program(&super::path(NAME));
        manager.args(words.iter().skip(1).map(|word| word.as_str().unwrap()));

        let mut driver = program(&super::path("machine-controller-aws"));
        // By default, a VM that has no Machine is found only after half an hour.
        driver.args([&format!("--namespace={}", self.namespace), "--machine-safety-orphan-vms-period=2s", "--v=2"]);
        driver.envs([("AWS_ENDPOINT_URL", cloud.url.as_str()), ("AWS_EC2_METADATA_DISABLED", "true")]);
        driver.envs([("AWS_ACCESS_KEY_ID", "none"), ("AWS_SECRET_ACCESS_KEY", "none")]);

        [manager, driver].map(|mut command| {
            let [port] = free_ports();
            // Of a flag that is given twice, the last counts.
            command.args(["--control-kubeconfig=seed", "--target-kubeconfig=shoot", "--address=127.0.0.1"]);
            Process::spawn(command.arg(format!("--port={port}")).current_dir(self.dir.path()))
        })
    }
}

/// With a token of MCM's ServiceAccount in this namespace.
async fn write_kubeconfig(path: &Path, cluster: &Cluster, namespace: &str) {
    let kube = cluster.kube().await;
    let account = kube.object("v1", "ServiceAccount", namespace, NAME);
    let issued = kube.request(Method::POST, &format!("{}/token", account.path()), &json!({"spec": {}})).await.unwrap();
    let mut kubeconfig: Value = serde_saphyr::from_slice(&fs::read(cluster.kubeconfig()).unwrap()).unwrap();
    kubeconfig["users"][0]["user"] = json!({"token": issued["status"]["token"]});
    fs::write(path, kubeconfig.to_string()).unwrap();
}

/// Plays the kubelets of the cloud's instances, each of which registers a ready Node. It never returns.
pub async fn join_nodes(cloud: &Ec2, region: &str, shoot: &Kube) {
    let mut joined = BTreeSet::new();
    loop {
        for instance in cloud.running().into_iter().filter(|it| joined.insert(it.id.clone())) {
            let node = json!({
                "spec": {"providerID": format!("aws:///{region}/{}", instance.id)},
                "status": {"conditions": [{"type": "Ready", "status": "True"}]},
            });
            shoot.object("v1", "Node", "", &instance.host()).create(node).await;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
