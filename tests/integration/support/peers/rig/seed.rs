//! An empty Kubernetes cluster with nodes, DNS, volumes and load balancers.

use std::{path::Path, process::Command};

use serde_json::{Value, json};

use super::{
    images,
    machine::{PROGRAMS, ROOT, file, shell},
    node::{self, Node},
    stand_ins,
};
use crate::support::{Kube, Process, Ran, eventually, peers::free_ports, program};

/// The class that the AWS extension gives to the main etcd, and the default one.
const STORAGE_CLASSES: [&str; 2] = ["gardener.cloud-fast", "default"];

/// The names and addresses of the seed with this number.
#[derive(Clone, Copy)]
pub struct Addresses(pub u8);

impl Addresses {
    pub fn name(self) -> String {
        format!("seed-{}", self.0)
    }

    /// Its API server listens there too.
    pub fn router(self) -> String {
        format!("10.{}.0.1", self.0)
    }

    pub fn nodes(self) -> String {
        format!("10.{}.0.0/24", self.0)
    }

    pub fn node(self, index: u8) -> String {
        format!("10.{}.0.{}", self.0, 10 + index)
    }

    pub fn zone(self, index: u8) -> String {
        format!("zone-{}-{index}", self.0)
    }

    pub fn pods(self) -> String {
        format!("10.{}.16.0/20", self.0)
    }

    pub fn pods_of(self, index: u8) -> String {
        format!("10.{}.{}.0/24", self.0, 16 + index)
    }

    pub fn services(self) -> String {
        format!("10.{}.32.0/24", self.0)
    }

    pub fn dns(self) -> String {
        format!("10.{}.32.10", self.0)
    }
}

pub struct Seed {
    pub name: String,
    pub kube: Kube,
    pub(super) addresses: Addresses,
    pub(super) kubeconfig: String,
    pub(super) nodes: Vec<Node>,
    _control_plane: Vec<Process>,
}

impl Seed {
    pub(super) async fn start(number: u8, node_count: u8) -> Self {
        let addresses = Addresses(number);
        let (name, router) = (addresses.name(), addresses.router());
        shell(&format!("ip link add {name} up type bridge; ip address add {router}/24 dev {name}")).await;
        let (control_plane, kubeconfig) = start_control_plane(addresses).await;
        let kube = Kube::connect(Path::new(&kubeconfig)).await;
        let mut nodes = Vec::new();
        for index in 0..node_count {
            let mut node = Node::start(addresses, index, &kubeconfig).await;
            kube.object("v1", "Node", "", &node.name).gets("/status/addresses").await;
            node.enforce_policies(addresses, &kubeconfig);
            nodes.push(node);
        }
        let seed = Self { name, kube, addresses, kubeconfig, nodes, _control_plane: control_plane };
        seed.offer_volumes().await;
        seed.start_dns().await;
        stand_ins::load_balancers(seed.kube.clone());
        seed
    }

    /// Runs `kubectl` or `helm` for this cluster. The arguments are separated by spaces.
    pub async fn run(&self, command_line: &str) -> Ran {
        let mut command = program(Path::new("env"));
        let path = format!("{PROGRAMS}:{}", std::env::var("PATH").unwrap());
        command.env("KUBECONFIG", &self.kubeconfig).env("PATH", path).env("HOME", ROOT);
        Ran::of(command.args(command_line.split_whitespace())).await
    }

    /// Takes the seed's nodes off the network or puts them back. Without it, they reach not even their own API server.
    pub async fn set_connected(&self, is_connected: bool) {
        let state = if is_connected { "up" } else { "down" };
        for node in &self.nodes {
            shell(&format!("ip link set {} {state}", node.name)).await;
        }
    }

    /// Waits until a Deployment has rolled out.
    pub async fn rolls_out(&self, namespace: &str, name: &str) {
        self.kube.object("apps/v1", "Deployment", namespace, name).gets("/spec").await;
        self.run(&format!("kubectl --namespace={namespace} rollout status deployment/{name} --timeout=5m"))
            .await
            .success();
    }

    /// Whether a new Pod with these labels can open a connection to `host` and `port`.
    pub async fn connects(&self, namespace: &str, labels: Value, host: &str, port: u16) -> bool {
        let name = format!("probe-{:08x}", fastrand::u32(..));
        // The policies of a new Pod take a moment, in which it can reach everything.
        let script = format!("sleep 5; nc -w 3 {host} {port} -e sleep 0");
        let container = json!({"name": "probe", "image": images::PAUSE, "command": ["sh", "-c", script]});
        let spec = json!({"containers": [container], "restartPolicy": "Never"});
        let pod = self.kube.object("v1", "Pod", namespace, &name);
        let pod = pod.create(json!({"metadata": {"labels": labels}, "spec": spec})).await;
        let code = pod.gets("/status/containerStatuses/0/state/terminated/exitCode").await;
        pod.delete().await;
        code == 0
    }

    /// Each volume is a directory of one node, and is used only once.
    async fn offer_volumes(&self) {
        let annotations = json!({"storageclass.kubernetes.io/is-default-class": "true"});
        let class = json!({
            "metadata": {"annotations": annotations},
            "provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer",
        });
        self.kube.object("storage.k8s.io/v1", "StorageClass", "", "default").create(class).await;
        for node in &self.nodes {
            for (volume, class) in (1..=node::VOLUMES).zip(STORAGE_CLASSES.iter().cycle()) {
                let here = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node.name]});
                let spec = json!({
                    "capacity": {"storage": "100Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": class,
                    "local": {"path": format!("/var/lib/volumes/{volume}")},
                    "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
                });
                let name = format!("{}-{volume}", node.name);
                self.kube.object("v1", "PersistentVolume", "", &name).create(json!({"spec": spec})).await;
            }
        }
    }

    async fn start_dns(&self) {
        let object = |api_version, kind| self.kube.object(api_version, kind, "kube-system", "dns");
        let corefile = ".:8053 {\n kubernetes cluster.local {\n ttl 1\n }\n}";
        object("v1", "ConfigMap").create(json!({"data": {"Corefile": corefile}})).await;
        object("v1", "ServiceAccount").create(json!({})).await;
        self.run("kubectl create clusterrolebinding dns --clusterrole=cluster-admin --serviceaccount=kube-system:dns")
            .await
            .success();
        let container = json!({
            "name": "dns", "image": images::DNS, "args": ["-conf=/etc/dns/Corefile"],
            "volumeMounts": [{"name": "config", "mountPath": "/etc/dns"}],
        });
        let volumes = json!([{"name": "config", "configMap": {"name": "dns"}}]);
        let labels = json!({"k8s-app": "kube-dns"});
        let pod =
            json!({"containers": [container], "volumes": volumes, "serviceAccountName": "dns", "dnsPolicy": "Default"});
        let spec =
            json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
        object("apps/v1", "Deployment").create(json!({"spec": spec})).await;
        let ports = json!([{"port": 53, "targetPort": 8053, "protocol": "UDP"}]);
        let spec = json!({"selector": labels, "clusterIP": self.addresses.dns(), "ports": ports});
        object("v1", "Service").create(json!({"spec": spec})).await;
        self.rolls_out("kube-system", "dns").await;
    }
}

/// The cluster ends with the test, so a failure shows its Pods, and the last words of those that are not ready.
impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let script = r#"kubectl get pods --all-namespaces --output=wide
                kubectl get pods --all-namespaces --no-headers | while read -r namespace name ready _; do
                    [ "${ready%/*}" = "${ready#*/}" ] || kubectl logs -n $namespace $name --all-containers --prefix --tail=15
                done"#;
            let mut shell = Command::new("/bin/sh");
            drop(shell.args(["-c", script]).env("KUBECONFIG", &self.kubeconfig).env("PATH", PROGRAMS).status());
        }
    }
}

/// Also gives the path of an administrator's kubeconfig.
async fn start_control_plane(seed: Addresses) -> (Vec<Process>, String) {
    let (name, router) = (seed.name(), seed.router());
    let dir = format!("{ROOT}/{name}");
    let spawn = |command_line: String| {
        let mut words = command_line.split_whitespace();
        Process::spawn(program(&Path::new(PROGRAMS).join(words.next().unwrap())).args(words).current_dir(&dir))
    };
    let token = format!("{:032x}", fastrand::u128(..));
    file(&format!("{name}/tokens.csv"), format!("{token},admin,admin,system:masters"));
    shell(&format!("openssl genrsa -out {dir}/accounts.key")).await;
    let [etcd, peers] = free_ports().map(|port| format!("http://127.0.0.1:{port}"));
    let mut processes = vec![
        spawn(format!("etcd --listen-client-urls={etcd} --advertise-client-urls={etcd} --listen-peer-urls={peers}")),
        spawn(format!(
            "kube-apiserver --etcd-servers={etcd} --bind-address={router} --advertise-address={router} --cert-dir=. \
             --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range={} \
             --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key \
             --service-account-issuer=https://kubernetes.default.svc --enable-aggregator-routing \
             --kubelet-preferred-address-types=InternalIP --enable-priority-and-fairness=false --allow-privileged",
            seed.services()
        )),
    ];

    let authority = format!("{dir}/apiserver.crt");
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "seed",
        "clusters": [{"name": "seed", "cluster": {"server": format!("https://{router}:6443"), "certificate-authority": authority}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "seed", "context": {"cluster": "seed", "user": "admin"}}],
    });
    let kubeconfig = file(&format!("{name}/kubeconfig"), kubeconfig);
    eventually(async || {
        let mut kubectl = program(&Path::new(PROGRAMS).join("kubectl"));
        let ran = Ran::of(kubectl.args(["--kubeconfig", &kubeconfig, "get", "--raw=/readyz"])).await;
        (ran.code == 0).then_some(()).ok_or(ran.stderr)
    })
    .await;
    let common = format!("--kubeconfig={kubeconfig} --leader-elect=false --secure-port=0");
    processes.push(spawn(format!("kube-controller-manager {common} --root-ca-file={authority}")));
    processes.push(spawn(format!("kube-scheduler {common}")));
    (processes, kubeconfig)
}
