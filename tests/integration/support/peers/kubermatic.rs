//! KKP's real master and seed controllers, each on a cluster of its own.
//!
//! They link cloud SDKs, so they run only [offline](super::offline). There is no operator, no webhook and no kubelet.
//! The tests play what they need of those.

use std::{fs, ops::Deref, path::Path, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{free_ports, gardener::kubernetes_programs, offline};
use crate::support::{
    Cluster, KKP_VERSION, KUBERMATIC, Kube, MasterAndSeed, Object, Process, eventually, includes, merged, program,
    scratch_dir, workload,
};

/// The name of KKP's namespace. The community edition wants its one Seed to have this name too.
pub const NAME: &str = "kubermatic";
/// The label from which KKP learns the version of a ReplicaSet.
const VERSION_LABEL: &str = "app.kubernetes.io/version";

pub struct Kubermatic {
    landscape: MasterAndSeed,
    _controllers: [Process; 2],
    _clusters: [Cluster; 2],
    _home: TempDir,
}

impl Deref for Kubermatic {
    type Target = MasterAndSeed;

    fn deref(&self) -> &MasterAndSeed {
        &self.landscape
    }
}

impl Kubermatic {
    pub async fn start() -> Self {
        offline::assert_inside();
        let (master, seed) = tokio::join!(cluster_with_crds(), cluster_with_crds());
        let (landscape, home) = (MasterAndSeed::on(&master, &seed).await, scratch_dir());
        let configuration = install(&landscape).await;
        let master_manager = program(&super::path("master-controller-manager"));
        let master_manager = start_manager(master_manager, &master, home.path());
        // The master's controllers copy these two to the seed, whose controllers need them.
        for kind in ["Seed", "KubermaticConfiguration"] {
            landscape.seed.object(KUBERMATIC, kind, NAME, NAME).gets("/spec").await;
        }
        let seed_manager = start_manager(seed_manager(&seed).await, &seed, home.path());
        configuration.becomes(json!({"status": {"kubermaticVersion": KKP_VERSION}})).await;
        Self { landscape, _controllers: [master_manager, seed_manager], _clusters: [master, seed], _home: home }
    }

    /// Creates a Cluster in a project, and returns once KKP has deployed its control plane. No workload is ready yet.
    pub async fn create_cluster(&self, name: &str, project: &str) -> ControlPlane {
        self.fleet.kube.object(KUBERMATIC, "Project", "", project).put(json!({"spec": {"name": project}})).await;
        // KKP's webhook would fill in most of this.
        let spec = json!({
            "humanReadableName": name,
            "version": "1.34.2",
            "cloud": {"dc": "own", "providerName": "bringyourown", "bringyourown": {}},
            // With any other strategy, KKP looks the Cluster's address up in the DNS.
            "exposeStrategy": "LoadBalancer",
            "cniPlugin": {"type": "none", "version": ""},
            "kubernetesDashboard": {"enabled": false},
            "clusterNetwork": {
                "dnsDomain": "cluster.local", "ipFamily": "IPv4", "konnectivityEnabled": true, "proxyMode": "iptables",
                "nodeCidrMaskSizeIPv4": 24,
                "pods": {"cidrBlocks": ["172.25.0.0/16"]}, "services": {"cidrBlocks": ["10.240.16.0/20"]},
            },
            "componentsOverride": {"apiserver": {"nodePortRange": "30000-32767"}, "etcd": {"clusterSize": 3}},
        });
        let cluster = json!({"metadata": {"labels": {"project-id": project}}, "spec": spec});
        let cluster = self.cluster(name).create(cluster).await;
        let namespace = cluster.gets("/status/namespaceName").await.as_str().unwrap().to_owned();
        let plane = ControlPlane { cluster, namespace, seed: self.seed.clone() };
        let load_balancer = plane.object("v1", "Service", "front-loadbalancer");
        load_balancer.gets("/spec").await;
        load_balancer.set_status(json!({"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}})).await;
        let deployed = json!({"ClusterControllerReconciledSuccessfully": {"status": "True"}});
        plane.object("apps/v1", "Deployment", "scheduler").gets("/spec").await;
        plane.cluster.becomes(json!({"status": {"conditions": deployed}})).await;
        plane
    }
}

async fn cluster_with_crds() -> Cluster {
    let cluster = Cluster::bare().await;
    let files = fs::read_dir(super::path("kubermatic/crds")).unwrap().map(|file| fs::read(file.unwrap().path()));
    let crds: Vec<Value> = files.flat_map(|text| serde_saphyr::from_slice_multiple(&text.unwrap()).unwrap()).collect();
    let kube = cluster.kube().await;
    kube.install(crds).await;
    kube.object("v1", "Namespace", "", NAME).create(json!({})).await;
    cluster
}

/// Does the part of KKP's installer and operator on the master. Returns the KubermaticConfiguration.
async fn install(landscape: &MasterAndSeed) -> Object {
    let master = &landscape.fleet.kube;
    let secret = json!({"stringData": {"admin": landscape.seed_kubeconfig.to_string()}});
    master.object("v1", "Secret", NAME, "seed-kubeconfig").create(secret).await;
    let spec = json!({
        "kubeconfig": {"name": "seed-kubeconfig", "fieldPath": "admin"},
        "datacenters": {"own": {"spec": {"bringyourown": {}}}},
        // The CRD has a default below this, which the copy on the seed gets in any case. KKP waits until both agree.
        "nodeportProxy": {"envoy": {}},
    });
    let initialized = json!({"ClusterInitialized": {"status": "True", "lastHeartbeatTime": "2026-01-01T00:00:00Z"}});
    let seed = json!({"spec": spec, "status": {"conditions": initialized}});
    master.object(KUBERMATIC, "Seed", NAME, NAME).create(seed).await;

    let addon = json!({"apiVersion": KUBERMATIC, "kind": "Addon", "metadata": {"name": "rbac"}});
    let addons = json!({"defaultManifests": json!({"apiVersion": "v1", "kind": "List", "items": [addon]}).to_string()});
    let spec = json!({"ingress": {"domain": "kkp.invalid"}, "userCluster": {"addons": addons}});
    master.object(KUBERMATIC, "KubermaticConfiguration", NAME, NAME).create(json!({"spec": spec})).await
}

/// KKP applies add-ons with `/usr/local/bin/kubectl-1.34`, so this command sees a folder of its own there.
async fn seed_manager(seed: &Cluster) -> Command {
    const WITH_KUBECTL: &str =
        r#"mount -t tmpfs tmpfs /usr/local/bin && ln -s "$0" /usr/local/bin/kubectl-1.34 && exec "$@""#;
    let mut command = program(Path::new("unshare"));
    command.args(["--mount", "sh", "-c", WITH_KUBECTL]).arg(kubernetes_programs().await.join("kubectl"));
    command.arg(super::path("seed-controller-manager")).args(["-external-url=kkp.invalid", "-seed-name", NAME]);
    command.arg("-addons-path").arg(super::path("kubermatic/addons"));
    command.arg("-ca-bundle").arg(seed.kubeconfig().with_file_name("pki/ca.crt"));
    command
}

fn start_manager(mut command: Command, cluster: &Cluster, home: &Path) -> Process {
    let [metrics_port, closed_port] = free_ports();
    command.arg("-kubeconfig").arg(cluster.kubeconfig());
    command.args(["-enable-leader-election=false", &format!("-internal-address=127.0.0.1:{metrics_port}")]);
    command.env("HOME", home).env("AWS_EC2_METADATA_DISABLED", "true");
    command.env("AWS_ACCESS_KEY_ID", "dummy").env("AWS_SECRET_ACCESS_KEY", "dummy");
    command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{closed_port}"));
    Process::spawn(command.env("GCE_METADATA_HOST", format!("127.0.0.1:{closed_port}")))
}

/// A Cluster, and the namespace in which KKP keeps its workloads.
pub struct ControlPlane {
    pub cluster: Object,
    namespace: String,
    seed: Kube,
}

impl ControlPlane {
    fn object(&self, api_version: &str, kind: &str, name: &str) -> Object {
        self.seed.object(api_version, kind, &self.namespace, name)
    }

    /// Reports that a Deployment or StatefulSet is rolled out, and that this many of its pods are ready.
    pub async fn set_ready(&self, kind: &str, name: &str, ready: i64) {
        let address = self.object("apps/v1", kind, name);
        address.set_status(rolled_out(&address.get().await, ready)).await;
    }

    /// Plays Kubernetes' controllers and the kubelets until the Cluster's status includes `expected`.
    pub async fn run_until(&self, expected: &Value) {
        eventually(async || {
            self.roll_out().await;
            let status = self.cluster.get().await["status"].take();
            includes(&status, expected).then_some(()).ok_or(format!("{expected} in {status}"))
        })
        .await;
    }

    async fn roll_out(&self) {
        for kind in ["Deployment", "StatefulSet"] {
            for mut object in self.seed.list("apps/v1", kind, &self.namespace).await {
                object["kind"] = kind.into();
                let status = rolled_out(&object, object["spec"]["replicas"].as_i64().unwrap());
                if !includes(&object["status"], &status) {
                    self.put_replica_set(&object).await;
                    self.object("apps/v1", kind, object["metadata"]["name"].as_str().unwrap()).set_status(status).await;
                }
            }
        }
    }

    async fn put_replica_set(&self, owner: &Value) {
        let version = &owner["spec"]["template"]["metadata"]["labels"][VERSION_LABEL];
        if owner["kind"] != "Deployment" || version.is_null() {
            return;
        }
        let (name, uid) = (owner["metadata"]["name"].as_str().unwrap(), &owner["metadata"]["uid"]);
        let owners = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": uid}]);
        let metadata = json!({"labels": {VERSION_LABEL: version}, "ownerReferences": owners});
        let set = merged(workload(1), &json!({"metadata": metadata, "status": {"replicas": 1}}));
        self.object("apps/v1", "ReplicaSet", name).put(set).await;
    }

    /// Starts a real API server at the Cluster's address, with the certificates that KKP has made for it.
    pub async fn start_user_cluster(&self) -> UserCluster {
        let (dir, programs) = (scratch_dir(), kubernetes_programs().await);
        for (secret, key) in [
            ("ca", "ca.crt"),
            ("apiserver-tls", "apiserver-tls.crt"),
            ("apiserver-tls", "apiserver-tls.key"),
            ("service-account-key", "sa.key"),
        ] {
            fs::write(dir.path().join(key), self.secret(secret, key).await).unwrap();
        }
        let [etcd_url, peer_url] = free_ports().map(|port| format!("http://127.0.0.1:{port}"));
        let mut etcd = program(&programs.join("etcd"));
        etcd.args(["--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url]);
        etcd.args(["--listen-peer-urls", &peer_url]);
        let address = self.cluster.gets("/status/address").await;
        let mut server = program(&programs.join("kube-apiserver"));
        server.args(["--bind-address=127.0.0.1", &format!("--secure-port={}", address["port"])]);
        server.args(["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--etcd-servers", &etcd_url]);
        server.args(["--tls-cert-file=apiserver-tls.crt", "--tls-private-key-file=apiserver-tls.key"]);
        server.args(["--client-ca-file=ca.crt", "--authorization-mode=RBAC"]);
        server.args(["--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key"]);
        server.args(["--service-account-issuer=https://kubernetes.default.svc"]);
        server.arg("--service-cluster-ip-range=10.240.16.0/20");
        let processes = [etcd, server].map(|mut command| Process::spawn(command.current_dir(dir.path())));

        let kubeconfig = self.secret("internal-admin-kubeconfig", "kubeconfig").await;
        let mut kubeconfig: Value = serde_saphyr::from_slice(&kubeconfig).unwrap();
        kubeconfig["clusters"][0]["cluster"]["server"] = address["url"].clone();
        fs::write(dir.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        let kube = Kube::connect(&dir.path().join("kubeconfig")).await;
        let readiness = || http::Request::get("/readyz").body(Vec::new()).unwrap();
        eventually(async || kube.client.request_text(readiness()).await.map_err(|error| error.to_string())).await;
        kube.install([machine_deployments()]).await;
        UserCluster { kube, _processes: processes, _dir: dir }
    }

    async fn secret(&self, name: &str, key: &str) -> Vec<u8> {
        let encoded = self.object("v1", "Secret", name).gets(&format!("/data/{key}")).await;
        BASE64_STANDARD.decode(encoded.as_str().unwrap()).unwrap()
    }
}

/// The status of a workload whose latest pods all exist.
fn rolled_out(object: &Value, ready: i64) -> Value {
    let wanted = &object["spec"]["replicas"];
    json!({
        "observedGeneration": object["metadata"]["generation"],
        "replicas": wanted,
        "updatedReplicas": wanted,
        "currentReplicas": (object["kind"] == "StatefulSet").then_some(wanted),
        "readyReplicas": ready,
        "availableReplicas": ready,
    })
}

/// KKP's update controller lists this kind in the user cluster.
fn machine_deployments() -> Value {
    let annotations = json!({"api-approved.kubernetes.io": "unapproved, for tests"});
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    json!({
        "metadata": {"name": "machinedeployments.cluster.k8s.io", "annotations": annotations},
        "spec": {
            "group": "cluster.k8s.io",
            "scope": "Namespaced",
            "names": {"kind": "MachineDeployment", "plural": "machinedeployments"},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// The API server of a Cluster. KKP's controllers for the inside of a user cluster do not run.
pub struct UserCluster {
    kube: Kube,
    _processes: [Process; 2],
    _dir: TempDir,
}

impl UserCluster {
    /// KKP counts the machine controller as up only once this is done.
    pub async fn register_machine_webhook(&self) {
        let (group, name) = ("admissionregistration.k8s.io/v1", "machine-controller.kubermatic.io");
        self.kube.object(group, "MutatingWebhookConfiguration", "", name).create(json!({})).await;
    }

    /// KKP's controllers for applications succeed only once the cluster has their kind and its webhook.
    pub async fn prepare_for_applications(&self) {
        let crd = fs::read(super::path("kubermatic/crds/apps.kubermatic.k8c.io_applicationinstallations.yaml"));
        self.kube.install(serde_saphyr::from_slice_multiple::<Value>(&crd.unwrap()).unwrap()).await;
        let (group, name) = ("admissionregistration.k8s.io/v1", "kubermatic-application-installations");
        self.kube.object(group, "ValidatingWebhookConfiguration", "", name).create(json!({})).await;
    }
}
