//! Downloads etcd and Kubernetes from their projects' releases, and verifies their checksums.

use std::{
    env,
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::digest::{self, SHA256};
use flate2::read::GzDecoder;
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Client, Response};

use super::programs::{ETCD, KUBERNETES_PROGRAMS, KUBERNETES_VERSION};

/// The release that this version of Kubernetes is tested with.
const ETCD_VERSION: &str = "3.6.5";
const SILENCE_DEADLINE: Duration = Duration::from_secs(30);

pub async fn official_releases(destination: &Path) -> Result<()> {
    let architecture = match (env::consts::OS, env::consts::ARCH) {
        ("linux", "x86_64") => "amd64",
        ("linux", "aarch64") => "arm64",
        (os, arch) => bail!("Kubernetes publishes no API server for {os} on {arch}; install micromamba"),
    };
    let mirror = |variable: &str, default: &str| {
        env::var(variable).unwrap_or_else(|_| default.to_owned()).trim_end_matches('/').to_owned()
    };
    let kubernetes = mirror("ESPALIER_KUBERNETES_MIRROR", "https://dl.k8s.io/release");
    let etcd = mirror("ESPALIER_ETCD_MIRROR", "https://github.com/etcd-io/etcd/releases/download");
    let client = Client::builder().connect_timeout(SILENCE_DEADLINE).read_timeout(SILENCE_DEADLINE).build()?;

    for name in KUBERNETES_PROGRAMS {
        let url = format!("{kubernetes}/v{KUBERNETES_VERSION}/bin/linux/{architecture}/{name}");
        let checksum = get(&client, &format!("{url}.sha256")).await?.text().await?;
        download(&client, &url, checksum.trim(), &destination.join(name)).await?;
    }

    let (release, name) =
        (format!("{etcd}/v{ETCD_VERSION}"), format!("etcd-v{ETCD_VERSION}-linux-{architecture}.tar.gz"));
    let checksums = get(&client, &format!("{release}/SHA256SUMS")).await?.text().await?;
    let checksum = checksums.lines().find(|line| line.ends_with(&name)).and_then(|line| line.split_whitespace().next());
    let checksum = checksum.with_context(|| format!("{release}/SHA256SUMS does not list {name}"))?;
    let archive = destination.join(&name);
    download(&client, &format!("{release}/{name}"), checksum, &archive).await?;
    extract_etcd(&archive, &destination.join(ETCD)).with_context(|| format!("cannot unpack {name}"))?;
    fs::remove_file(archive)?;

    for name in KUBERNETES_PROGRAMS.into_iter().chain([ETCD]) {
        fs::set_permissions(destination.join(name), Permissions::from_mode(0o755))?;
    }
    Ok(())
}

async fn get(client: &Client, url: &str) -> Result<Response> {
    client.get(url).send().await.and_then(Response::error_for_status).with_context(|| format!("cannot download {url}"))
}

async fn download(client: &Client, url: &str, checksum: &str, path: &Path) -> Result<()> {
    eprintln!("Downloading {url}");
    let mut response = get(client, url).await?;
    let style = ProgressStyle::with_template("  {bar:40} {bytes}/{total_bytes}, {eta} left")?;
    let progress = ProgressBar::new(response.content_length().unwrap_or_default()).with_style(style);
    let (mut file, mut hash) = (progress.wrap_write(File::create(path)?), digest::Context::new(&SHA256));
    while let Some(chunk) = response.chunk().await.with_context(|| format!("the download of {url} broke off"))? {
        hash.update(&chunk);
        file.write_all(&chunk)?;
    }
    progress.finish_and_clear();
    let actual = hex::encode(hash.finish());
    ensure!(
        actual == checksum,
        "{url} has the checksum {actual}, not the published {checksum:.64}; nothing was installed"
    );
    Ok(())
}

/// Only the bytes are taken from the archive, never a path.
fn extract_etcd(archive: &Path, destination: &Path) -> Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(File::open(archive)?)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(ETCD) {
            io::copy(&mut entry, &mut File::create(destination)?)?;
            return Ok(());
        }
    }
    bail!("it holds no {ETCD}")
}
