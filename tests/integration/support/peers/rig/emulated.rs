//! A Shoot's machine with its own kernel and systemd, which QEMU emulates in software.
//!
//! It sits behind QEMU's address translation, so nothing on a seed can open a connection to it.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use super::machine::{PROGRAMS, PUBLIC_ADDRESS, ROOT, file};
use crate::support::{
    Process, Ran,
    images::{self, Image},
    peers, program,
};

/// An image with BusyBox.
pub const WORKLOAD_IMAGE: &str = "registry.k8s.io/busybox:1";
const REGISTRY_PORT: u16 = 5001;
const SSH_PORT: u16 = 2222;

pub struct EmulatedMachine {
    _processes: [Process; 2],
}

impl EmulatedMachine {
    /// The address that it has for itself.
    pub const ADDRESS: &str = "10.250.0.15";

    /// Boots from this user data. Its DNS knows one name, which leads to `load_balancer`.
    pub async fn boot(name: &str, user_data: &str, api_server: &str, load_balancer: &str) -> Self {
        serve_images().await;
        let corefile =
            file("Corefile", format!(". {{\nbind {PUBLIC_ADDRESS}\nhosts {{\n{load_balancer} {api_server}\n}}\n}}"));
        let dns = Process::spawn(program(&Path::new(PROGRAMS).join("coredns")).args(["-conf", &corefile]));

        let script = format!("{}\n{user_data}\n", preparation(name));
        let script = file("user-data.img", script.clone() + &"\n".repeat(512 - script.len() % 512));
        let [kernel, initrd, root] =
            ["vmlinuz", "initrd.img", "root.img"].map(|it| peers::path(&format!("machine/{it}")));
        let mut qemu = program(Path::new("qemu-system-x86_64"));
        qemu.args("-accel tcg -cpu max -smp 2 -m 4096 -nodefaults -display none -device virtio-rng-pci".split(' '));
        qemu.arg("-kernel").arg(kernel).arg("-initrd").arg(initrd).arg("-append").arg(
            "root=/dev/vda rw console=ttyS0 quiet mitigations=off net.ifnames=0 systemd.journald.forward_to_console=1 \
             systemd.run=\"/bin/sh -c 'cat /dev/vdb | sh'\" systemd.run_success_action=none systemd.run_failure_action=none \
             systemd.unit=multi-user.target systemd.wants=kernel-command-line.service",
        );
        for disk in [root.display().to_string(), script] {
            qemu.args(["-drive", &format!("file={disk},format=raw,if=virtio,snapshot=on")]);
        }
        let network = format!("user,model=virtio-net-pci,net=10.250.0.0/24,hostfwd=tcp:127.0.0.1:{SSH_PORT}-:22");
        qemu.args(["-nic", &network, "-serial", &format!("file:{ROOT}/console.log")]).env("TMPDIR", ROOT);
        Self { _processes: [dns, Process::spawn(&mut qemu)] }
    }

    /// Runs a command on it as the user `gardener`, who has this private key.
    pub async fn ssh(&self, key: &[u8], command: &str) -> Ran {
        let key = file("id_rsa", String::from_utf8_lossy(key));
        fs::set_permissions(&key, fs::Permissions::from_mode(0o600)).unwrap();
        let mut ssh = program(Path::new("ssh"));
        ssh.args("-F none -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null".split(' '));
        Ran::of(ssh.args([
            "-o",
            "ConnectTimeout=30",
            "-i",
            &key,
            "-p",
            &SSH_PORT.to_string(),
            "gardener@127.0.0.1",
            command,
        ]))
        .await
    }
}

/// The machine ends with the test, so a failure shows its last words.
impl Drop for EmulatedMachine {
    fn drop(&mut self) {
        if std::thread::panicking() {
            drop(std::process::Command::new("tail").args(["-n", "80", &format!("{ROOT}/console.log")]).status());
        }
    }
}

/// Under the names that Espalier and the AWS extension ask for.
async fn serve_images() {
    let at = |path: &str, name: &str| Image::of(&[(path, &peers::path(name))], &[]);
    let nft = which::which_in("nft", Some("/usr/sbin:/sbin"), "/").unwrap();
    let busybox = Image::of(&[("/bin/busybox", &peers::path("busybox"))], &["sleep", "infinity"]);
    let images = vec![
        ("node-agent", at("/gardener-node-agent", "gardener-node-agent")),
        ("hyperkube", at("/kubelet", "kubelet")),
        (
            "kube-proxy",
            Image::of(&[("/usr/local/bin/kube-proxy", &peers::path("kube-proxy")), ("/bin/nft", &nft)], &[]),
        ),
        ("coredns", at("/coredns", "coredns")),
        ("proxy-agent", at("/proxy-agent", "proxy-agent")),
        ("metrics-server", at("/metrics-server", "metrics-server")),
        // The kubelet only checks that it is there.
        ("ecr-credential-provider", at("/bin/ecr-credential-provider", "busybox")),
        ("pause", busybox.clone()),
        ("busybox", busybox),
    ];
    images::registry(&format!("{PUBLIC_ADDRESS}:{REGISTRY_PORT}"), images).await;
}

/// What a cloud's image and the Network's extension would bring: an address, a name, mirrors, and a network for Pods.
fn preparation(name: &str) -> String {
    let address = EmulatedMachine::ADDRESS;
    format!(
        r#"ip address add {address}/24 dev eth0; ip link set eth0 up; ip route add default via 10.250.0.2
hostname {name}; echo {name} >/etc/hostname; printf '127.0.0.1 localhost\n{address} {name}\n' >/etc/hosts
echo 'nameserver {PUBLIC_ADDRESS}' >/etc/resolv.conf
for registry in registry.k8s.io europe-docker.pkg.dev; do
  mkdir -p /etc/containerd/certs.d/$registry
  echo '[host."http://{PUBLIC_ADDRESS}:{REGISTRY_PORT}"]' >/etc/containerd/certs.d/$registry/hosts.toml
done
rm /etc/containerd/config.toml
mkdir -p /etc/cni/net.d /opt/cni; ln -s /usr/lib/cni /opt/cni/bin
echo '{{"cniVersion": "1.0.0", "name": "pods", "plugins": [{{"type": "ptp", "ipMasq": true,
  "ipam": {{"type": "host-local", "subnet": "100.96.0.0/24", "routes": [{{"dst": "0.0.0.0/0"}}]}}}}]}}' \
  >/etc/cni/net.d/pods.conflist"#
    )
}
