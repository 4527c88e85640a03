//! How the sandbox finds etcd and Kubernetes. A local server stands in for the download sites.
#![cfg(target_os = "linux")]

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use aws_lc_rs::digest::{SHA256, digest};
use axum::{Router, body::Bytes};
use flate2::{Compression, write::GzEncoder};
use http::{StatusCode, Uri};

use crate::support::{Cluster, Process, espalier, scratch_dir};

const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

/// Where this machine's real programs are.
fn installed() -> PathBuf {
    Cluster::shared();
    let cache = || dirs::cache_dir().unwrap().join("espalier/kubernetes-1.34.3");
    std::env::var_os("KUBEBUILDER_ASSETS").map_or_else(cache, PathBuf::from)
}

/// The files of both releases by path. Each program is a script that runs the installed one.
fn releases() -> HashMap<String, Bytes> {
    let script = |name: &str| {
        let path = installed().join(name);
        let command = if path.exists() { format!("'{}' \"$@\"", path.display()) } else { "/bin/sleep 600".to_owned() };
        Bytes::from(format!("#!/bin/sh\nexec {command}\n"))
    };
    let checksum = |bytes: &[u8]| hex::encode(digest(&SHA256, bytes));
    let mut files = HashMap::new();
    for name in ["kube-apiserver", "kube-controller-manager", "kubectl"] {
        let path = format!("/k8s/v1.34.3/bin/linux/{ARCHITECTURE}/{name}");
        files.insert(format!("{path}.sha256"), checksum(&script(name)).into());
        files.insert(path, script(name));
    }
    let release = format!("etcd-v3.6.5-linux-{ARCHITECTURE}");
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for name in ["etcdctl", "etcd"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(script(name).len() as u64);
        archive.append_data(&mut header, format!("{release}/{name}"), &script(name)[..]).unwrap();
    }
    let archive = archive.into_inner().unwrap().finish().unwrap();
    let checksums =
        format!("{}  etcd-v3.6.5-darwin-arm64.zip\n{}  {release}.tar.gz\n", checksum(b""), checksum(&archive));
    files.insert("/etcd/v3.6.5/SHA256SUMS".into(), checksums.into());
    files.insert(format!("/etcd/v3.6.5/{release}.tar.gz"), archive.into());
    files
}

/// `espalier dev` on a machine with an empty cache and no micromamba.
async fn newcomer(home: &Path, files: HashMap<String, Bytes>) -> Command {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = format!("http://{}", listener.local_addr().unwrap());
    let router =
        Router::new().fallback(async move |uri: Uri| files.get(uri.path()).cloned().ok_or(StatusCode::NOT_FOUND));
    tokio::spawn(async { axum::serve(listener, router).await });
    let mut command = espalier(["dev", "--cluster-only"]);
    command.env_clear().env("HOME", home).env("PATH", home);
    command
        .env("ESPALIER_KUBERNETES_MIRROR", format!("{site}/k8s"))
        .env("ESPALIER_ETCD_MIRROR", format!("{site}/etcd/"));
    command
}

#[tokio::test]
async fn the_official_releases_are_downloaded_once() {
    let home = scratch_dir();
    for (files, downloads) in [(releases(), 4), (HashMap::new(), 0)] {
        let process = Process::spawn(&mut newcomer(home.path(), files).await);
        process.line_with(&["The cluster is ready"]).await;
        assert_eq!(process.output().matches("Downloading").count(), downloads);
        process.signal("TERM");
        assert!(process.exit().await.success());
    }
}

#[tokio::test]
async fn a_download_that_is_altered_or_missing_installs_nothing() {
    for (suffix, replacement, cause) in [
        ("/kubectl", Some("altered"), "has the checksum"),
        (".tar.gz", Some("altered"), "has the checksum"),
        ("SHA256SUMS", Some(""), "does not list"),
        ("kube-apiserver.sha256", None, "404"),
    ] {
        let home = scratch_dir();
        let mut files = releases();
        let (path, _) = files.extract_if(|path, _| path.ends_with(suffix)).next().unwrap();
        files.extend(replacement.map(|text| (path, text.into())));
        let said = Process::spawn(&mut newcomer(home.path(), files).await).failure().await;
        assert!(said.contains(cause), "{said}");
        let left: Vec<_> =
            fs::read_dir(home.path().join(".cache/espalier")).unwrap().map(|it| it.unwrap().file_name()).collect();
        assert_eq!(left, ["install.lock"]);
    }
}

#[tokio::test]
async fn kubebuilder_assets_come_first_and_need_no_controller_manager() {
    let home = scratch_dir();
    let assets = scratch_dir();
    let mut command = newcomer(home.path(), HashMap::new()).await;
    command.env("KUBEBUILDER_ASSETS", assets.path());
    assert!(Process::spawn(&mut command).failure().await.contains("has no etcd"));
    for name in ["etcd", "kube-apiserver"] {
        std::os::unix::fs::symlink(installed().join(name), assets.path().join(name)).unwrap();
    }
    let process = Process::spawn(&mut command);
    process.line_with(&["The cluster is ready"]).await;
    process.line_with(&["no kube-controller-manager"]).await;
}
