//! Installs the programs of real nodes.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::namespaces::{SYSTEM_PATH, output_of};
use crate::sandbox::{
    cache::{cached, from_conda_forge},
    download,
    names::{CNI_PLUGINS, DNS_PROGRAM, KUBERNETES_VERSION, NODE_PROGRAMS},
};

/// The programs that conda-forge lacks, each with its package in Debian.
const OF_THE_SYSTEM: [(&str, &str); 6] = [
    ("containerd", "containerd"),
    ("ctr", "containerd"),
    ("runc", "runc"),
    ("ip", "iproute2"),
    ("nft", "nftables"),
    ("slirp4netns", "slirp4netns"),
];

/// The folder in the cache with the programs. It is filled on the first call.
pub async fn find() -> Result<PathBuf> {
    ensure!(env::consts::OS == "linux", "they need Linux");
    for tool in ["unshare", "nsenter", "mount", "pivot_root", "hostname"] {
        ensure!(is_on_host(tool), "the program {tool} is missing; install it");
    }
    cached(&format!("nodes-{KUBERNETES_VERSION}"), install).await
}

/// Only the system's own folders count, since a machine sees no others.
fn is_on_host(program: &str) -> bool {
    which::which_in(program, Some(SYSTEM_PATH), "/").is_ok()
}

async fn install(destination: &Path) -> Result<()> {
    unpack_missing(destination).await?;
    let mut packages =
        ["kubernetes-server", "kubernetes-node"].map(|name| format!("{name}={KUBERNETES_VERSION}")).to_vec();
    packages.extend([DNS_PROGRAM.into(), "cni-plugins".into()]);
    let programs = NODE_PROGRAMS.iter().chain(&[DNS_PROGRAM]).map(|name| format!("bin/{name}"));
    let files: Vec<_> = programs.chain(CNI_PLUGINS.map(|name| format!("lib/cni/{name}"))).collect();
    if !from_conda_forge("the programs of the nodes", &packages, &files, destination).await {
        download::official_releases_for_nodes(destination).await?;
    }
    // To the host, a machine's root is a stranger.
    output_of(Command::new("chmod").args(["-R", "a+rX"]).arg(destination)).await.map(drop)
}

/// Unpacks the packages of those programs that the host lacks. That needs no root, and starts no service.
async fn unpack_missing(destination: &Path) -> Result<()> {
    let missing = OF_THE_SYSTEM.into_iter().filter(|(program, _)| !is_on_host(program));
    let mut packages: Vec<&str> = missing.map(|(_, package)| package).collect();
    packages.dedup();
    if packages.is_empty() {
        return Ok(());
    }
    let names = packages.join(", ");
    ensure!(is_on_host("apt-get"), "install these with your system's package manager: {names}");
    eprintln!("Unpacking {names} from this system's packages; this happens once");
    let mut script = Command::new("sh");
    script.args(["-c", include_str!("unpack.sh"), "sh"]).args(packages).current_dir(destination);
    output_of(&mut script).await.with_context(|| format!("cannot download {names}; install them yourself")).map(drop)
}
