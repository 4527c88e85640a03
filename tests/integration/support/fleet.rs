//! The objects of one test. They start from Gardener's and KKP's examples where those are at hand.

use std::{
    path::Path,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    AgeKey, CORE, Cluster, Kube, Object, Proxy, Server, eventually, merged, peers::chart, reference_documents,
    scratch_dir,
};

pub const KKP_VERSION: &str = "v2.31.0";
pub const REQUIRED_CONDITIONS: [&str; 5] = [
    "ClusterControllerReconciledSuccessfully",
    "AddonControllerReconciledSuccessfully",
    "CloudControllerReconciledSuccessfully",
    "UpdateControllerReconciledSuccessfully",
    "MonitoringControllerReconciledSuccessfully",
];

const MACHINE: &str = "machine.sapcloud.io/v1alpha1";
const KUBERMATIC: &str = "kubermatic.k8c.io/v1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const ALL_LOGS: &str = "debug,h2=off,hyper_util=off,tower=off,rustls=off";

fn example(path: &str) -> Value {
    let example = reference_documents(&format!("examples/{path}")).pop().unwrap_or(json!({}));
    merged(example, &json!({"metadata": null}))
}

static SHOOT: LazyLock<Value> = LazyLock::new(|| example("gardener/90-shoot.yaml"));
static WORKER: LazyLock<Value> = LazyLock::new(|| {
    let mut worker = example("gardener/extensions/worker.yaml");
    // The example is older than the CRD, which requires this.
    if let Some(pool) = worker.pointer_mut("/spec/pools/0") {
        pool["userDataSecretRef"] = json!({"name": "user-data", "key": "data"});
    }
    worker
});
static CLUSTER: LazyLock<Value> = LazyLock::new(|| example("kubermatic/clusters/cluster-hetzner.yaml"));

pub struct Fleet {
    /// The name of its seed, its Workers' type and its KKP worker name.
    pub id: String,
    /// Its project's namespace.
    pub namespace: String,
    pub kube: Kube,
    /// In front of the cluster, for the servers of this fleet.
    pub proxy: Proxy,
    pub token: String,
    /// Whether Gardener's own API server serves its kinds. Its servers then have only the chart's rights.
    pub is_gardeners: bool,
    dir: TempDir,
}

impl Fleet {
    pub async fn new() -> Self {
        Self::on(Cluster::shared()).await
    }

    pub async fn on(cluster: &Cluster) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        Self::named(cluster, format!("f{}", COUNT.fetch_add(1, Ordering::Relaxed))).await
    }

    pub async fn named(cluster: &Cluster, id: String) -> Self {
        let (kube, namespace) = (cluster.kube().await, format!("garden-{id}"));
        kube.object("v1", "Namespace", "", &namespace).create(json!({})).await;
        Self {
            id,
            namespace,
            proxy: Proxy::start(&kube).await,
            kube,
            token: cluster.admin_token(),
            is_gardeners: cluster.is_gardeners(),
            dir: scratch_dir(),
        }
    }

    /// A server for this fleet's seed, Worker type and worker name.
    pub async fn serve(&self, args: &[&str]) -> Server {
        let id = &self.id;
        let own = ["--seed", id, "--worker-type", id, "--worker-name", id, "--kubermatic-version", KKP_VERSION];
        self.spawn(&[&own, args].concat()).await.ready().await
    }

    /// Like [`Self::serve`], with a history of backups.
    pub async fn serve_with(&self, key: &AgeKey, args: &[&str]) -> Server {
        self.serve(&[&key.flags().each_ref().map(String::as_str), args].concat()).await
    }

    /// A server with only these flags, which may not be ready yet. It logs all it can, so that
    /// tests can look for leaks.
    pub async fn spawn(&self, args: &[&str]) -> Server {
        if self.is_gardeners {
            return self.spawn_with_rights(&chart::values_for(args), args).await;
        }
        Server::spawn(&self.proxy.kubeconfig(), self, args, ALL_LOGS).await
    }

    /// Like [`Self::spawn`], with only the rights that the chart grants for these values.
    pub async fn spawn_with_rights(&self, values: &Value, args: &[&str]) -> Server {
        let token = chart::install_account(&self.kube, values).await;
        Server::spawn(&self.proxy.kubeconfig_with(&token), self, args, ALL_LOGS).await
    }

    /// Returns the path.
    pub fn file(&self, name: impl AsRef<Path>, text: &str) -> String {
        let path = self.dir.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// An awake, reconciled Shoot on this fleet's seed, changed by `patch`.
    pub async fn shoot(&self, name: &str, patch: Value) -> TestShoot {
        let hosted = self.control_plane_for(name).await;
        let mut shoot = merged(
            SHOOT.clone(),
            &json!({
                "spec": {"seedName": self.id, "provider": {"type": self.id}},
                "status": {"seedName": self.id, "technicalID": hosted.control_plane, "uid": "1234", "lastOperation": operation("Reconcile", "Succeeded")},
            }),
        );
        shoot["spec"]["provider"].as_object_mut().unwrap().entry("workers").or_insert(json!([{"name": "pool"}]));
        hosted.shoot.clone().create(merged(shoot, &patch)).await;
        hosted
    }

    /// Creates the namespace on the seed for a Shoot that does not exist yet.
    pub(super) async fn control_plane_for(&self, name: &str) -> TestShoot {
        let control_plane = format!("shoot--{}--{name}", self.id);
        self.kube.object("v1", "Namespace", "", &control_plane).create(json!({})).await;
        TestShoot {
            shoot: self.kube.object(CORE, "Shoot", &self.namespace, name),
            state: self.kube.object(CORE, "ShootState", &self.namespace, name),
            key: json!({"namespace": self.namespace, "name": name}),
            seed: self.kube.clone(),
            worker_type: self.id.clone(),
            control_plane,
        }
    }

    pub async fn gardenlet_lease(&self, renewed: jiff::Timestamp) -> Object {
        let lease = json!({"spec": {"holderIdentity": self.id, "renewTime": format!("{renewed:.6}")}});
        self.kube.object("coordination.k8s.io/v1", "Lease", "gardener-system-seed-lease", &self.id).create(lease).await
    }

    /// A new KKP Cluster with this fleet's worker name, changed by `patch`. Its name and its
    /// namespace's start with the fleet's.
    pub async fn cluster(&self, name: &str, patch: Value) -> Object {
        let name = format!("{}-{name}", self.id);
        let fresh =
            merged(CLUSTER.clone(), &json!({"status": {"conditions": null, "extendedHealth": null, "phase": null}}));
        let cluster = merged(
            fresh,
            &json!({
                "metadata": {"labels": {"worker-name": self.id, "fleet": self.id}},
                "spec": {"clusterNetwork": {"konnectivityEnabled": true}},
                "status": {"namespaceName": name, "userEmail": "user@example.com", "address": {"adminToken": "secret-admin-token"}},
            }),
        );
        self.kube.object(KUBERMATIC, "Cluster", "", &name).create(merged(cluster, &patch)).await
    }

    /// KKP's example lists every field, in places with values that its own CRD refuses.
    pub async fn kubermatic_seed(&self) -> Object {
        let seed = merged(
            example("kubermatic/zz_generated.seed.ce.yaml"),
            &json!({"spec": {"datacenters": null, "nodeportProxy": null, "metering": null}, "status": null}),
        );
        self.kube.object(KUBERMATIC, "Seed", &self.namespace, "seed").create(seed).await
    }

    pub async fn configuration(&self) -> Object {
        let configuration = example("kubermatic/kubermatic.example.ce.yaml");
        self.kube
            .object(KUBERMATIC, "KubermaticConfiguration", &self.namespace, "kubermatic")
            .create(configuration)
            .await
    }

    pub async fn resource_quota(&self) -> Object {
        let spec = json!({"subject": {"kind": "project", "name": self.id}, "quota": {"cpu": "10"}});
        let quota = json!({"metadata": {"labels": {"fleet": self.id}}, "spec": spec});
        self.kube.object(KUBERMATIC, "ResourceQuota", "", &self.id).create(quota).await
    }

    /// The token of a new user with these RBAC rules in a namespace, or everywhere for `""`.
    pub async fn user(&self, name: &str, namespace: &str, rules: Value) -> String {
        let account = self.kube.object("v1", "ServiceAccount", &self.namespace, name).create(json!({})).await;
        let role = format!("{}-{name}", self.id);
        self.kube.object(RBAC, "ClusterRole", "", &role).create(json!({"rules": rules})).await;
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.namespace, "name": name}],
        });
        let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
        self.kube.object(RBAC, kind, namespace, &role).create(binding).await;
        if let Some(rule) = rules.get(0) {
            self.wait_for_right(name, namespace, rule, true).await;
        }
        let request = self.kube.request(Method::POST, &format!("{}/token", account.path()), &json!({"spec": {}})).await;
        request.unwrap()["status"]["token"].as_str().unwrap().to_owned()
    }

    /// The authorizer learns of a binding through a watch.
    pub async fn wait_for_right(&self, user: &str, namespace: &str, rule: &Value, is_allowed: bool) {
        let account = json!({"user": format!("system:serviceaccount:{}:{user}", self.namespace)});
        self.wait_for_right_of(&account, namespace, rule, is_allowed).await;
    }

    /// `who` has `user` or `groups`.
    pub async fn wait_for_right_of(&self, who: &Value, namespace: &str, rule: &Value, is_allowed: bool) {
        let review = json!({"spec": {
            "user": who["user"], "groups": who["groups"],
            "resourceAttributes": {
                "namespace": namespace, "group": rule["apiGroups"][0], "resource": rule["resources"][0],
                "verb": rule["verbs"][0], "name": rule["resourceNames"][0],
            },
        }});
        eventually(async || {
            let answer =
                self.kube.request(Method::POST, "/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await;
            (answer.unwrap()["status"]["allowed"] == is_allowed).then_some(()).ok_or_else(|| review.to_string())
        })
        .await;
    }
}

pub fn operation(r#type: &str, state: &str) -> Value {
    json!({"type": r#type, "state": state, "progress": 50, "description": "", "lastUpdateTime": "2026-01-01T00:00:00Z"})
}

/// A Deployment or StatefulSet.
pub fn workload(replicas: i32) -> Value {
    let labels = json!({"app": "test"});
    json!({"spec": {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "test", "image": "test"}]}},
    }})
}

pub struct TestShoot {
    pub shoot: Object,
    /// Its ShootState.
    pub state: Object,
    /// A request that names it.
    pub key: Value,
    pub control_plane: String,
    /// Where the methods below create objects.
    pub seed: Kube,
    worker_type: String,
}

impl TestShoot {
    /// A request that names it and has these fields too.
    pub fn with(&self, fields: &Value) -> Value {
        merged(self.key.clone(), fields)
    }

    pub async fn set_operation(&self, r#type: &str, state: &str) {
        self.shoot.set_status(json!({"lastOperation": operation(r#type, state)})).await;
    }

    pub async fn add(&self, api_version: &str, kind: &str, name: &str, object: Value) -> Object {
        self.seed.object(api_version, kind, &self.control_plane, name).create(object).await
    }

    pub async fn mcm(&self, replicas: i32) -> Object {
        self.add("apps/v1", "Deployment", "machine-controller-manager", workload(replicas)).await
    }

    pub async fn secret(&self, name: &str, value: &str) -> Object {
        let labels = json!({"persist": "true", "name": name});
        self.add(
            "v1",
            "Secret",
            name,
            json!({"metadata": {"labels": labels}, "data": {"key": BASE64_STANDARD.encode(value)}}),
        )
        .await
    }

    pub async fn extension(&self, name: &str, status: Value) -> Object {
        self.add(
            "extensions.gardener.cloud/v1alpha1",
            "Extension",
            name,
            json!({"spec": {"type": name}, "status": status}),
        )
        .await
    }

    pub async fn worker(&self, patch: Value) -> Object {
        let own = json!({"spec": {"type": self.worker_type}, "status": {"lastOperation": operation("Reconcile", "Succeeded")}});
        self.add(
            "extensions.gardener.cloud/v1alpha1",
            "Worker",
            &self.shoot.name,
            merged(merged(WORKER.clone(), &own), &patch),
        )
        .await
    }

    pub async fn machine_deployment(&self, name: &str, wanted: usize, existing: usize) -> Object {
        let status = json!({"replicas": existing, "updatedReplicas": existing, "readyReplicas": existing, "availableReplicas": existing});
        self.add(
            MACHINE,
            "MachineDeployment",
            name,
            json!({"spec": {"replicas": wanted, "template": {}}, "status": status}),
        )
        .await
    }

    pub async fn machine_set(&self, name: &str, deployment: &Object) -> Object {
        let set = json!({"metadata": owned_by(deployment).await, "spec": {"replicas": 1}});
        self.add(MACHINE, "MachineSet", name, set).await
    }

    /// A running Machine, changed by `patch`.
    pub async fn machine(&self, name: &str, set: &Object, patch: Value) -> Object {
        let machine = json!({
            "metadata": merged(owned_by(set).await, &json!({"labels": {"node": format!("node-{name}")}})),
            "spec": {"providerID": format!("test://{name}"), "class": {"kind": "MachineClass", "name": "class"}},
            "status": {"currentStatus": {"phase": "Running"}},
        });
        self.add(MACHINE, "Machine", name, merged(machine, &patch)).await
    }

    /// MachineDeployment `name`, its set `name-s` and Machines `name-0` and so on, in this order.
    pub async fn pool(&self, name: &str, machines: usize) -> Vec<Object> {
        let deployment = self.machine_deployment(name, machines, machines).await;
        let set = self.machine_set(&format!("{name}-s"), &deployment).await;
        let mut objects = vec![deployment, set.clone()];
        for index in 0..machines {
            objects.push(self.machine(&format!("{name}-{index}"), &set, json!({})).await);
        }
        objects
    }
}

async fn owned_by(owner: &Object) -> Value {
    let owner = owner.get().await;
    let metadata = &owner["metadata"];
    json!({"ownerReferences": [{"apiVersion": MACHINE, "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"]}]})
}
