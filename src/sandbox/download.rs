//! Downloads etcd and Kubernetes from their projects' releases, and verifies their checksums.

use std::{
    env,
    fs::{File, Permissions},
    io::{self, Seek, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::digest::{self, SHA256};
use flate2::read::GzDecoder;
use futures::future::try_join_all;
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Client, Response};

use super::names::{CNI_PLUGINS, DNS_PROGRAM, ETCD_PROGRAM, KUBERNETES_PROGRAMS, KUBERNETES_VERSION, NODE_PROGRAMS};

/// The release that this version of Kubernetes is tested with.
const ETCD_VERSION: &str = "3.6.5";
const DNS_VERSION: &str = "1.12.1";
const CNI_VERSION: &str = "1.3.0";
const SILENCE_DEADLINE: Duration = Duration::from_secs(30);

/// Puts etcd and the Kubernetes programs into the folder `destination`. They are fetched side by side.
pub async fn official_releases(destination: &Path) -> Result<()> {
    let downloader = Downloader::new(destination)?;
    let kubernetes = try_join_all(KUBERNETES_PROGRAMS.map(|name| downloader.install_kubernetes_program(name)));
    let site = mirror("ESPALIER_ETCD_MIRROR", "https://github.com/etcd-io/etcd/releases/download");
    let release = format!("{site}/v{ETCD_VERSION}");
    let name = format!("etcd-v{ETCD_VERSION}-linux-{}.tar.gz", downloader.architecture);
    tokio::try_join!(kubernetes, downloader.install_archive(&release, &name, "SHA256SUMS", &[ETCD_PROGRAM])).map(drop)
}

/// Like [`official_releases`], for the programs that only real nodes need.
pub async fn official_releases_for_nodes(destination: &Path) -> Result<()> {
    let downloader = Downloader::new(destination)?;
    let architecture = downloader.architecture;
    let site = mirror("ESPALIER_GITHUB_MIRROR", "https://github.com");
    let install = async |project: &str, version: &str, name: String, programs: &[&'static str]| {
        let release = format!("{site}/{project}/releases/download/v{version}");
        downloader.install_archive(&release, &name, &format!("{name}.sha256"), programs).await
    };
    let dns = format!("coredns_{DNS_VERSION}_linux_{architecture}.tgz");
    let plugins = format!("cni-plugins-linux-{architecture}-v{CNI_VERSION}.tgz");
    tokio::try_join!(
        try_join_all(NODE_PROGRAMS.map(|name| downloader.install_kubernetes_program(name))),
        install("coredns/coredns", DNS_VERSION, dns, &[DNS_PROGRAM]),
        install("containernetworking/plugins", CNI_VERSION, plugins, &CNI_PLUGINS),
    )
    .map(drop)
}

struct Downloader<'a> {
    client: Client,
    /// One bar for all downloads.
    progress: ProgressBar,
    architecture: &'static str,
    destination: &'a Path,
}

impl Drop for Downloader<'_> {
    fn drop(&mut self) {
        self.progress.finish_and_clear();
    }
}

impl<'a> Downloader<'a> {
    fn new(destination: &'a Path) -> Result<Self> {
        let architecture = match (env::consts::OS, env::consts::ARCH) {
            ("linux", "x86_64") => "amd64",
            ("linux", "aarch64") => "arm64",
            (os, arch) => bail!("Kubernetes publishes no API server for {os} on {arch}; install micromamba"),
        };
        let style = ProgressStyle::with_template("  {bar:40} {bytes}/{total_bytes}, {eta} left")?;
        let client = Client::builder().connect_timeout(SILENCE_DEADLINE).read_timeout(SILENCE_DEADLINE).build()?;
        Ok(Self { client, progress: ProgressBar::new(0).with_style(style), architecture, destination })
    }

    async fn install_kubernetes_program(&self, name: &str) -> Result<()> {
        let site = mirror("ESPALIER_KUBERNETES_MIRROR", "https://dl.k8s.io/release");
        let url = format!("{site}/v{KUBERNETES_VERSION}/bin/linux/{}/{name}", self.architecture);
        let checksum = self.get(&format!("{url}.sha256")).await?.text().await?;
        self.download(&url, checksum.trim(), &mut self.create_program(name)?).await
    }

    /// Takes these programs from an archive of a release. The release's file `listing` has the archive's checksum.
    async fn install_archive(&self, release: &str, name: &str, listing: &str, programs: &[&'static str]) -> Result<()> {
        let checksums = self.get(&format!("{release}/{listing}")).await?.text().await?;
        let line = checksums.lines().find(|line| line.ends_with(name));
        let checksum = line.and_then(|line| line.split_whitespace().next());
        let checksum = checksum.with_context(|| format!("{release}/{listing} does not list {name}"))?;

        let mut archive = tempfile::tempfile_in(self.destination)?;
        self.download(&format!("{release}/{name}"), checksum, &mut archive).await?;
        for &program in programs {
            // The thread gets open files, so it creates nothing in a folder that another download's failure removes.
            let (archive, file) = (archive.try_clone()?, self.create_program(program)?);
            let extracted = tokio::task::spawn_blocking(move || extract(archive, program, file)).await?;
            extracted.with_context(|| format!("cannot unpack {name}"))?;
        }
        Ok(())
    }

    fn create_program(&self, name: &str) -> io::Result<File> {
        let file = File::create(self.destination.join(name))?;
        file.set_permissions(Permissions::from_mode(0o755))?;
        Ok(file)
    }

    async fn get(&self, url: &str) -> Result<Response> {
        let response = self.client.get(url).send().await;
        response.and_then(Response::error_for_status).with_context(|| format!("cannot download {url}"))
    }

    async fn download(&self, url: &str, checksum: &str, file: &mut File) -> Result<()> {
        self.progress.suspend(|| eprintln!("Downloading {url}"));
        let mut response = self.get(url).await?;
        self.progress.inc_length(response.content_length().unwrap_or_default());
        let mut file = self.progress.wrap_write(file);
        let mut hash = digest::Context::new(&SHA256);
        while let Some(chunk) = response.chunk().await.with_context(|| format!("the download of {url} broke off"))? {
            hash.update(&chunk);
            file.write_all(&chunk)?;
        }
        let actual = hex::encode(hash.finish());
        ensure!(
            actual == checksum,
            "{url} has the checksum {actual}, not the published {checksum:.64}; nothing was installed"
        );
        Ok(())
    }
}

fn mirror(variable: &str, default: &str) -> String {
    env::var(variable).as_deref().unwrap_or(default).trim_end_matches('/').to_owned()
}

/// Only the bytes are taken from the archive, never a path.
fn extract(mut archive: File, name: &str, mut program: File) -> Result<()> {
    archive.rewind()?;
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(name) {
            io::copy(&mut entry, &mut program)?;
            return Ok(());
        }
    }
    bail!("it holds no {name}")
}
