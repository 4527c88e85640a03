//! The nodes' images, which no registry could send.
//!
//! They have the names that Espalier and its peers ask for, and share one small layer. The programs are not in it:
//! each container has [`PROGRAMS`] mounted, so that all nodes share one copy.

use serde_json::{Value, json};

use super::{
    cloud,
    machine::{PROGRAMS, ROOT, file, shell},
};

/// The archive that each node imports.
pub const ARCHIVE: &str = "/mnt/images.tar";
/// It only sleeps, and has a shell.
pub const PAUSE: &str = "rig.test/pause:1";
pub const DNS: &str = "rig.test/coredns:1";
pub const EXTENSION: &str = "rig.test/provider-aws";

const RELEASES: &str = "europe-docker.pkg.dev/gardener-project/releases/gardener";
const PUBLIC: &str = "europe-docker.pkg.dev/gardener-project/public/gardener";

/// Each image's name, with the program that it starts.
fn all() -> Vec<(String, &'static str)> {
    let kubernetes = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
    let mut images = vec![
        (DNS.into(), "coredns"),
        (format!("{EXTENSION}:1"), "gardener-extension-provider-aws"),
        (format!("docker.io/library/espalier:{}", env!("CARGO_PKG_VERSION")), "espalier"),
        (format!("{RELEASES}/etcd-druid:v0.37.1"), "etcd-druid"),
        (format!("{RELEASES}/resource-manager:v1.149.3"), "gardener-resource-manager"),
        (format!("{RELEASES}/machine-controller-manager:v0.62.1"), "machine-controller-manager"),
        (format!("{RELEASES}/machine-controller-manager-provider-aws:v0.28.1"), "machine-controller-aws"),
        (format!("{PUBLIC}/etcd-wrapper:v0.6.2"), "etcd-wrapper"),
        (format!("{PUBLIC}/etcdbrctl:v0.41.2"), "etcdbrctl"),
        ("registry.k8s.io/kas-network-proxy/proxy-server:v0.34.0".into(), "proxy-server"),
    ];
    images.extend(kubernetes.map(|name| (format!("registry.k8s.io/{name}:v1.34.3"), name)));
    images
}

/// Writes [`ARCHIVE`].
pub async fn build() {
    // Pods name their programs by the paths that the real images have.
    let layer = shell(&format!(
        "layer={ROOT}/layer; mkdir -p $layer/bin $layer/usr/local/bin {ROOT}/images; mkdir -m 1777 $layer/tmp
        for program in kube-apiserver espalier; do docker/gather.sh {PROGRAMS}/$program $layer; done
        rm $layer/usr/bin/espalier; cp {PROGRAMS}/busybox $layer/bin
        for name in sh nc sleep; do ln -s busybox $layer/bin/$name; done
        for program in {PROGRAMS}/*; do ln -s $program $layer; ln -s $program $layer/usr/local/bin; done
        install -d -o 65532 $layer/home/nonroot
        tar -C $layer -cf {ROOT}/images/layer.tar .; sha256sum {ROOT}/images/layer.tar"
    ))
    .await;
    let layer = format!("sha256:{layer:.64}");

    let programs = all().into_iter().map(|(name, program)| (name, json!([format!("{PROGRAMS}/{program}")])));
    let images = programs.chain([(PAUSE.into(), json!(["/bin/sleep", "infinity"]))]);
    let entry = |(index, (name, entrypoint)): (usize, (String, Value))| {
        let environment = [
            "PATH=/bin",
            "HOME=/home/nonroot",
            "AWS_EC2_METADATA_DISABLED=true",
            &format!("AWS_ENDPOINT_URL={}", cloud::url()),
        ];
        let config = json!({
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" }, "os": "linux",
            "config": {"Entrypoint": entrypoint, "Env": environment, "User": "65532", "Labels": {"name": name}},
            "rootfs": {"type": "layers", "diff_ids": [layer]},
        });
        file(&format!("images/{index}.json"), config);
        json!({"Config": format!("{index}.json"), "RepoTags": [name], "Layers": ["layer.tar"]})
    };
    file("images/manifest.json", images.enumerate().map(entry).collect::<Value>());
    shell(&format!("cd {ROOT}/images; tar -cf {ARCHIVE} *")).await;
}
