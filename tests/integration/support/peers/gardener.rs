//! Gardener's own API server and admission controller, in front of a cluster of `espalier dev --cluster-only`.
//!
//! All functions take the directory that has that cluster's own directory as `sandbox`.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{free_ports, webhooks};
use crate::support::{Cluster, Kube, Process, espalier, eventually, program};

/// The API versions that gardener-apiserver v1.149 serves.
pub const API_VERSIONS: [&str; 5] = [
    "core.gardener.cloud/v1beta1",
    "core.gardener.cloud/v1",
    "operations.gardener.cloud/v1alpha1",
    "security.gardener.cloud/v1alpha1",
    "seedmanagement.gardener.cloud/v1alpha1",
];

/// Starts a cluster that can serve an aggregated API. `prelude` and `flags` go into the script that starts its
/// kube-apiserver, which runs in `dir`.
pub async fn start_cluster(dir: &Path, prelude: &str, flags: &str) -> Process {
    const AGGREGATION: &str = "--proxy-client-cert-file=sandbox/pki/loopback.crt \
        --proxy-client-key-file=sandbox/pki/loopback.key --requestheader-client-ca-file=sandbox/pki/ca.crt \
        --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group \
        --requestheader-extra-headers-prefix=X-Remote-Extra-";
    let (real, wrappers) = (kubernetes_programs().await, dir.join("programs"));
    fs::create_dir_all(&wrappers).unwrap();
    for (name, prelude, flags) in [
        ("kube-apiserver", prelude, format!("{AGGREGATION} {flags}")),
        ("kube-controller-manager", "", String::new()),
        ("etcd", "", String::new()),
    ] {
        let real = real.join(name);
        let script =
            format!("#!/bin/sh\ncd '{}'\n{prelude}\nexec '{}' \"$@\" {flags}\n", dir.display(), real.display());
        fs::write(wrappers.join(name), script).unwrap();
        fs::set_permissions(wrappers.join(name), fs::Permissions::from_mode(0o700)).unwrap();
    }
    let mut command = espalier(["dev", "--cluster-only", "--dir"]);
    let process = Process::spawn(command.arg(dir.join("sandbox")).env("KUBEBUILDER_ASSETS", wrappers));
    process.line_with(&["The cluster is ready"]).await;
    process
}

/// The folder of etcd and Kubernetes. If it is not there yet, a sandbox installs it.
pub async fn kubernetes_programs() -> &'static Path {
    static FOLDER: OnceCell<PathBuf> = OnceCell::const_new();
    let installed = || {
        let folders = fs::read_dir(dirs::cache_dir()?.join("espalier")).ok()?.flatten().map(|entry| entry.path());
        folders.filter(|path| path.join("kube-apiserver").exists()).max()
    };
    let find = async || {
        if let Some(folder) = std::env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from).or_else(installed) {
            return folder;
        }
        drop(Cluster::bare().await);
        installed().unwrap()
    };
    FOLDER.get_or_init(find).await
}

/// Starts gardener-apiserver with an etcd of its own, and returns once `kube` serves its API.
pub async fn start_api_server(path: &Path, dir: &Path, kube: &Kube) -> [Process; 2] {
    let [port, etcd_port, peer_port] = free_ports();
    let etcd_url = format!("http://127.0.0.1:{etcd_port}");
    let mut etcd = program(&kubernetes_programs().await.join("etcd"));
    etcd.args(["--data-dir=gardener-etcd", "--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url]);
    let etcd = Process::spawn(etcd.arg(format!("--listen-peer-urls=http://127.0.0.1:{peer_port}")).current_dir(dir));

    let mut server = program(&std::path::absolute(path).unwrap());
    server.args(["--bind-address=127.0.0.1", &format!("--secure-port={port}"), "--etcd-servers", &etcd_url]);
    server.args(["--tls-cert-file=sandbox/pki/loopback.crt", "--tls-private-key-file=sandbox/pki/loopback.key"]);
    server.args(["", "authentication-", "authorization-"].map(|it| format!("--{it}kubeconfig=sandbox/kubeconfig")));
    server.args(["--cluster-identity=test", "--enable-priority-and-fairness=false"]);
    // It only lets Shoots have pools that are updated in place.
    server.arg("--feature-gates=InPlaceNodeUpdates=true");
    let server = Process::spawn(server.current_dir(dir));

    let service = json!({"spec": {"type": "ExternalName", "externalName": "localhost"}});
    kube.object("v1", "Service", "default", "gardener").put(service).await;
    let mut apis = Vec::new();
    for (group, version) in API_VERSIONS.iter().map(|it| it.split_once('/').unwrap()) {
        let spec = json!({
            "group": group, "version": version, "groupPriorityMinimum": 10_000, "versionPriority": 10,
            "service": {"namespace": "default", "name": "gardener", "port": port}, "insecureSkipTLSVerify": true,
        });
        let api = kube.object("apiregistration.k8s.io/v1", "APIService", "", &format!("{version}.{group}"));
        api.clone().put(json!({"spec": spec})).await;
        apis.push(api);
    }
    for (api_version, api) in API_VERSIONS.iter().zip(apis) {
        eventually(async || {
            // A change has the aggregator check at once, where it would otherwise back off.
            api.annotate("espalier.dev/checked", fastrand::u32(..).to_string()).await;
            let request = http::Request::get(format!("/apis/{api_version}")).body(Vec::new()).unwrap();
            kube.client.request::<Value>(request).await.map_err(|error| error.to_string())
        })
        .await;
    }
    [server, etcd]
}

/// Starts gardener-admission-controller, and registers its webhooks once it answers.
pub async fn start_admission(dir: &Path, kube: &Kube) -> Process {
    let [port, probe_port, metrics_port] = free_ports();
    let certificates = dir.join("admission");
    fs::create_dir_all(&certificates).unwrap();
    for extension in ["crt", "key"] {
        let source = dir.join(format!("sandbox/pki/loopback.{extension}"));
        fs::copy(source, certificates.join(format!("tls.{extension}"))).unwrap();
    }
    let config = json!({
        "apiVersion": "admissioncontroller.config.gardener.cloud/v1alpha1",
        "kind": "AdmissionControllerConfiguration",
        "gardenClientConnection": {"kubeconfig": "sandbox/kubeconfig", "qps": 100, "burst": 130},
        "server": {
            "webhooks": {"bindAddress": "127.0.0.1", "port": port, "tls": {"serverCertDir": certificates}},
            "healthProbes": {"bindAddress": "127.0.0.1", "port": probe_port},
            "metrics": {"bindAddress": "127.0.0.1", "port": metrics_port},
        },
    });
    fs::write(dir.join("admission.json"), config.to_string()).unwrap();
    let mut command = program(&super::path("gardener-admission-controller"));
    let process = Process::spawn(command.arg("--config=admission.json").current_dir(dir));
    wait_until_ready(probe_port).await;
    webhooks::register(kube, port, &fs::read(dir.join("sandbox/pki/ca.crt")).unwrap()).await;
    process
}

/// Waits for `/readyz` of one of Gardener's programs.
pub async fn wait_until_ready(port: u16) {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    eventually(async || {
        let answer = client.get(format!("http://127.0.0.1:{port}/readyz")).send().await;
        answer.and_then(reqwest::Response::error_for_status).map(drop).map_err(|error| error.to_string())
    })
    .await;
}
