//! A node of a seed: containerd, a kubelet, kube-proxy, and kube-router to enforce network policies.
//!
//! Its root user is one of the test's subordinate IDs. So even in a test that root runs, the kubelet can change no
//! cgroup and no setting of the host's kernel.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use super::{
    images,
    machine::{PROGRAMS, file, shell},
    seed::Addresses,
};
use crate::support::{Process, Ran, eventually, program};

/// How many directories it offers as volumes.
pub const VOLUMES: u8 = 8;

pub struct Node {
    pub name: String,
    /// The process whose namespaces are the node.
    init: u32,
    processes: Vec<Process>,
}

impl Node {
    /// Starts node `index` of a seed, in a zone of its own.
    pub async fn start(seed: Addresses, index: u8, kubeconfig: &str) -> Self {
        let name = format!("node-{}-{index}", seed.0);
        let mut node = Self::boot(name).await;
        node.connect(seed, index).await;
        node.start_containerd(&seed.pods_of(index)).await;

        let name = node.name.clone();
        let config = file(&format!("{name}/kubelet.json"), kubelet_config(seed));
        let zone = format!("topology.kubernetes.io/zone={}", seed.zone(index));
        node.spawn(&format!("kubelet --config={config} --kubeconfig={kubeconfig} --node-labels={zone}"));
        node.spawn(&format!(
            "kube-proxy --kubeconfig={kubeconfig} --proxy-mode=nftables --cluster-cidr={} --oom-score-adj=0 \
             --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0",
            seed.pods()
        ));
        node
    }

    /// Starts to enforce network policies. The Node must have registered.
    pub fn enforce_policies(&mut self, seed: Addresses, kubeconfig: &str) {
        self.spawn(&format!(
            "kube-router --kubeconfig={kubeconfig} --run-firewall --run-router=false --run-service-proxy=false \
             --enable-cni=false --service-cluster-ip-range={}",
            seed.services()
        ));
    }

    async fn boot(name: String) -> Self {
        let mut unshare = program(Path::new("unshare"));
        unshare.args(["--user", "--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc"]);
        // The first process inherits the containers' orphans, and has the kernel clear them away.
        let holder = Process::spawn(unshare.args(["env", "--ignore-signal=CHLD", "sleep", "infinity"]));
        let init = eventually(async || {
            let children = shell(&format!("pgrep --parent {} --exact sleep || true", holder.id())).await;
            children.trim().parse().map_err(|_| format!("the first process of {name}"))
        })
        .await;
        for map in ["uid_map", "gid_map"] {
            fs::write(format!("/proc/{init}/{map}"), "0 1 65535").unwrap();
        }
        let node = Self { name, init, processes: vec![holder] };
        node.run(&format!(
            "hostname {}
            for directory in /run /var/lib /var/log /opt; do mount -t tmpfs node $directory; done; mount --make-rshared /
            for volume in $(seq {VOLUMES}); do mkdir -p /var/lib/volumes/$volume; done",
            node.name
        ))
        .await;
        node
    }

    async fn connect(&self, seed: Addresses, index: u8) {
        let (name, address, router) = (&self.name, seed.node(index), seed.router());
        shell(&format!(
            "ip link add {name} type veth peer name eth0 netns {}; ip link set {name} master {} up
            ip route add {} via {address}; ip route replace {} via {}",
            self.init,
            seed.name(),
            seed.pods_of(index),
            seed.services(),
            seed.node(0),
        ))
        .await;
        self.run(&format!(
            "ip link set lo up; ip link set eth0 up; ip address add {address}/24 dev eth0
            ip route add default via {router}; echo 1 >/proc/sys/net/ipv4/ip_forward"
        ))
        .await;
    }

    async fn start_containerd(&mut self, pods: &str) {
        let name = self.name.clone();
        let addresses = json!({"type": "host-local", "subnet": pods, "routes": [{"dst": "0.0.0.0/0"}]});
        let network = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]});
        let network = file(&format!("{name}/cni/pods.conflist"), network);

        let mut container: Value = serde_json::from_str(&self.run("ctr oci spec").await).unwrap();
        let programs = json!({"source": PROGRAMS, "destination": PROGRAMS, "type": "bind", "options": ["rbind", "ro"]});
        let mounts = container["mounts"].as_array_mut().unwrap();
        mounts.retain(|mount| mount["destination"] != "/run");
        mounts.push(programs);
        container["process"]["rlimits"] = json!([]);
        let container = file(&format!("{name}/container.json"), container);

        let config = format!(
            r#"version = 2
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{}"
            disable_cgroup = true
            disable_apparmor = true
            restrict_oom_score_adj = true
            disable_hugetlb_controller = true
            cni = {{ bin_dir = "{PROGRAMS}/cni", conf_dir = "{}" }}
            [plugins."io.containerd.grpc.v1.cri".containerd]
            snapshotter = "native"
            [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
            runtime_type = "io.containerd.runc.v2"
            base_runtime_spec = "{container}""#,
            images::PAUSE,
            network.trim_end_matches("/pods.conflist"),
        );
        self.spawn(&format!(
            "containerd --log-level=warn --config={}",
            file(&format!("{name}/containerd.toml"), config)
        ));
        let import = format!("ctr --namespace=k8s.io images import --snapshotter=native {}", images::ARCHIVE);
        eventually(async || {
            let ran = Ran::of(&mut self.command(&import)).await;
            (ran.code == 0).then_some(()).ok_or(ran.stderr)
        })
        .await;
    }

    fn command(&self, script: &str) -> Command {
        let mut command = program(Path::new("nsenter"));
        command.arg(format!("--target={}", self.init)).args(["--user", "--net", "--mount", "--uts", "--ipc", "--pid"]);
        command.args(["sh", "-ec", script]).env("PATH", format!("{PROGRAMS}:/usr/sbin:/usr/bin:/sbin:/bin"));
        command
    }

    async fn run(&self, script: &str) -> String {
        Ran::of(&mut self.command(script)).await.success()
    }

    fn spawn(&mut self, command_line: &str) {
        self.processes.push(Process::spawn(&mut self.command(&format!("exec {command_line}"))));
    }
}

fn kubelet_config(seed: Addresses) -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "featureGates": {"KubeletInUserNamespace": true},
        "cgroupsPerQOS": false, "enforceNodeAllocatable": [], "failSwapOn": false, "localStorageCapacityIsolation": false,
        "evictionHard": {"memory.available": "0%"}, "imageGCHighThresholdPercent": 100,
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        "clusterDNS": [seed.dns()], "clusterDomain": "cluster.local", "resolvConf": "",
        "makeIPTablesUtilChains": false,
    })
}
