//! Shoots on seeds with real kubelets, where Espalier, etcd-druid, gardener-resource-manager, MCM and the AWS extension
//! all run as Pods, and network policies are enforced.

mod availability;
mod joining;
mod life;
mod recovery;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::support::{
    Kube, Object, eventually, includes,
    peers::rig::{Rig, Seed},
    scratch_dir, within,
};

const CONTROLLERS: [&str; 4] = ["seed", "shoot", "shoot-care", "shoot-state"];
/// Real programs start one after the other, and look at each other only every few seconds.
const OPERATION_DEADLINE: Duration = Duration::from_mins(12);

/// One rig keeps two cores busy.
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

/// Follows the guide, and checks what the Seed says on the way.
async fn set_up(rig: &Rig, seed: &Seed) {
    let in_garden = rig.garden.seed(seed);
    rig.install_espalier(seed, &CONTROLLERS).await;
    in_garden.reports("SeedSystemComponentsHealthy", "True", "SystemComponentsRunning").await;
    let missing = in_garden.reports("ExtensionsRunning", "False", "ExtensionsMissing").await;
    assert!(missing["message"].as_str().unwrap().contains("Extension provider-aws"), "{missing}");
    rig.install_extension(seed).await;
    in_garden.reports("ExtensionsRunning", "True", "ExtensionsRunning").await;
}

/// Waits until an operation on the Shoot's latest generation has succeeded.
async fn succeeds(shoot: &Object, operation: &str) {
    let generation = shoot.get().await["metadata"]["generation"].take();
    let expected = json!({"type": operation, "state": "Succeeded"});
    let started = std::time::Instant::now();
    within(OPERATION_DEADLINE, async || {
        let status = shoot.get().await["status"].take();
        let last = &status["lastOperation"];
        assert_ne!(last["state"], "Failed", "{status:#}");
        let is_done = status["observedGeneration"].as_i64() >= generation.as_i64() && includes(last, &expected);
        is_done.then_some(()).ok_or(format!("{operation}, not {last}"))
    })
    .await;
    println!("{operation} of {} has taken {:.0?}", shoot.name, started.elapsed());
}

/// A Shoot's control plane on one seed.
#[derive(Clone, Copy)]
struct ControlPlane<'a> {
    seed: &'a Seed,
    namespace: &'a str,
}

impl ControlPlane<'_> {
    fn object(self, api_version: &str, kind: &str, name: &str) -> Object {
        self.seed.kube.object(api_version, kind, self.namespace, name)
    }

    /// A connection to the Shoot through its load balancer, as extensions make it.
    async fn enter(self) -> Kube {
        let secret = self.object("v1", "Secret", "gardener");
        let encoded = within(OPERATION_DEADLINE, async || secret.try_get().await.ok_or("its kubeconfig".into())).await;
        let kubeconfig: k8s_openapi::ByteString =
            serde_json::from_value(encoded["data"]["kubeconfig"].clone()).unwrap();
        let dir = scratch_dir();
        std::fs::write(dir.path().join("kubeconfig"), kubeconfig.0).unwrap();
        Kube::connect(&dir.path().join("kubeconfig")).await
    }

    /// The Pods whose names start like this.
    async fn pods(self, prefix: &str) -> Vec<Value> {
        let mut pods = self.seed.kube.list("v1", "Pod", self.namespace).await;
        pods.retain(|pod| pod["metadata"]["name"].as_str().unwrap().starts_with(prefix));
        pods
    }

    /// Destroys an etcd member with its volume, and waits until it is ready on another.
    async fn loses_volume_of(self, member: &str) {
        let claim = self.object("v1", "PersistentVolumeClaim", &format!("etcd-main-{member}"));
        let (lost, pod) = (claim.gets("/spec/volumeName").await, self.object("v1", "Pod", member));
        claim.delete().await;
        pod.delete().await;
        within(OPERATION_DEADLINE, async || {
            let volume = claim.try_get().await.unwrap_or_default()["spec"]["volumeName"].take();
            let containers = pod.try_get().await.unwrap_or_default()["status"]["containerStatuses"].take();
            let is_ready = includes(&containers, &json!([{"ready": true}, {"ready": true}]));
            (volume.is_string() && volume != lost && is_ready).then_some(()).ok_or(format!("{member}: {containers}"))
        })
        .await;
    }

    /// Only what has asked for it may reach etcd, and no other Pod of the seed.
    async fn is_isolated(self) {
        self.object("networking.k8s.io/v1", "NetworkPolicy", "deny-all").gets("/spec").await;
        let etcd = self.object("v1", "Service", "etcd-main-client").gets("/spec/clusterIP").await;
        let label = json!({"networking.resources.gardener.cloud/to-etcd-main-client-tcp-2379": "allowed"});
        let connects =
            async |namespace, labels| self.seed.connects(namespace, labels, etcd.as_str().unwrap(), 2379).await;
        assert!(connects(self.namespace, label.clone()).await);
        assert!(!connects(self.namespace, json!({})).await);
        assert!(!connects("default", label).await);
    }
}

fn secret_path(name: &str) -> String {
    format!("/api/v1/namespaces/default/secrets/{name}")
}

/// Stores a Secret in a Shoot. It tries again while the Shoot does not answer.
async fn store(shoot: &Kube, name: &str) {
    let secret = json!({"metadata": {"name": name}, "data": {"key": "cHJpdmF0ZQ=="}});
    eventually(async || {
        let request = Kube::build(&http::Method::POST, secret_path("").trim_end_matches('/'), &secret);
        match tokio::time::timeout(Duration::from_secs(5), shoot.client.request::<Value>(request)).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(kube::Error::Api(status))) if status.code == 409 => Ok(()),
            failure => Err(format!("Secret {name} to be stored: {failure:?}")),
        }
    })
    .await;
}

/// Waits until a Shoot answers with the Secret that [`store`] has put there.
async fn still_has(shoot: &Kube, name: &str) {
    eventually(async || {
        let request = Kube::build(&http::Method::GET, &secret_path(name), &Value::Null);
        match tokio::time::timeout(Duration::from_secs(5), shoot.client.request::<Value>(request)).await {
            Ok(Ok(secret)) if secret["data"]["key"] == "cHJpdmF0ZQ==" => Ok(()),
            failure => Err(format!("Secret {name}: {failure:?}")),
        }
    })
    .await;
}
