//! The files and the network that the rig's parts share.

use std::{fmt::Display, fs, path::Path};

use crate::support::{
    Ran,
    peers::{self, gardener::kubernetes_programs, offline},
    program,
};

/// A file system in memory, which the nodes can read. They cannot enter this user's own directories.
pub const ROOT: &str = "/mnt";
/// Has every program that a node or a Pod runs.
pub const PROGRAMS: &str = "/mnt/programs";
/// The address of the garden and of the cloud. To a network policy, it is on the internet.
pub const PUBLIC_ADDRESS: &str = "203.0.113.1";

const FROM_PEERS: &str = "busybox cni containerd containerd-shim-runc-v2 coredns ctr etcd-druid etcd-wrapper etcdbrctl \
    gardener-extension-provider-aws gardener-resource-manager kube-proxy kube-router kube-scheduler kubelet \
    machine-controller-aws machine-controller-manager proxy-server runc";

/// Mounts [`ROOT`], fills [`PROGRAMS`], and makes the test's network a router.
pub async fn prepare() {
    offline::assert_inside();
    shell(&format!(
        "mount -t tmpfs -o mode=755 rig {ROOT}; mkdir {PROGRAMS}
        ip address add {PUBLIC_ADDRESS}/32 dev lo; echo 1 >/proc/sys/net/ipv4/ip_forward"
    ))
    .await;
    let kubernetes = kubernetes_programs().await;
    let mut copy = program(Path::new("cp"));
    copy.args(["--recursive", "--dereference", "--target-directory", PROGRAMS, env!("CARGO_BIN_EXE_espalier")]);
    copy.args(["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"].map(|name| kubernetes.join(name)));
    Ran::of(copy.args(FROM_PEERS.split(' ').map(peers::path))).await.success();
    // The newer iptables sends all rules in one message, for which a user namespace cannot get a large enough buffer.
    shell(&format!(
        "chmod -R a+rX {PROGRAMS}
        for name in iptables iptables-save iptables-restore; do ln -s $(command -v iptables-legacy) {PROGRAMS}/$name; done"
    )).await;
}

/// Runs a script that must succeed, and returns its output.
pub async fn shell(script: &str) -> String {
    Ran::of(program(Path::new("sh")).args(["-ec", script])).await.success()
}

/// Writes a file below [`ROOT`], and returns its path.
pub fn file(name: &str, content: impl Display) -> String {
    let path = Path::new(ROOT).join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content.to_string()).unwrap();
    path.display().to_string()
}
