//! Finds etcd and the Kubernetes programs, and installs them if this machine lacks them.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::{
    download,
    names::{ETCD_PROGRAM, KUBERNETES_PROGRAMS, KUBERNETES_VERSION},
};

/// Where the programs are on this machine.
#[derive(Clone, Debug)]
pub struct Programs {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    /// The usual `KUBEBUILDER_ASSETS` lack it, and most things work without.
    pub controller_manager: Option<PathBuf>,
    pub kubectl: Option<PathBuf>,
}

impl Programs {
    /// Looks in `KUBEBUILDER_ASSETS` or else in the cache, which it fills on the first start.
    pub async fn find() -> Result<Self> {
        if let Some(assets) = env::var_os("KUBEBUILDER_ASSETS").filter(|assets| !assets.is_empty()) {
            return Self::in_directory(&std::path::absolute(assets)?)
                .context("cannot use KUBEBUILDER_ASSETS; correct or unset it");
        }
        let cache =
            dirs::cache_dir().context("there is no cache directory; set XDG_CACHE_HOME or KUBEBUILDER_ASSETS")?;
        let target = cache.join(format!("espalier/kubernetes-{KUBERNETES_VERSION}"));
        if !target.exists() {
            install(&target)
                .await
                .context("cannot install etcd and Kubernetes; KUBEBUILDER_ASSETS can name a directory that has them")?;
        }
        Self::in_directory(&target).context("the cache is damaged; delete that directory")
    }

    fn in_directory(directory: &Path) -> Result<Self> {
        let optional = |name: &str| Some(directory.join(name)).filter(|path| path.is_file());
        let required = |name: &str| optional(name).with_context(|| format!("{} has no {name}", directory.display()));
        let [api_server, controller_manager, kubectl] = KUBERNETES_PROGRAMS;
        Ok(Self {
            etcd: required(ETCD_PROGRAM)?,
            api_server: required(api_server)?,
            controller_manager: optional(controller_manager),
            kubectl: optional(kubectl),
        })
    }
}

/// `target` appears complete or not at all, and sandboxes that start together install once.
async fn install(target: &Path) -> Result<()> {
    let cache = target.parent().context("the cache has no parent directory")?;
    fs::create_dir_all(cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join("install.lock"))?;
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    if target.exists() {
        return Ok(());
    }
    let staging = tempfile::tempdir_in(cache)?;
    let from_conda = match which::which("micromamba") {
        Ok(micromamba) => install_from_conda_forge(&micromamba, staging.path())
            .await
            .inspect_err(|error| eprintln!("{error:#}\nTrying the official downloads instead"))
            .is_ok(),
        Err(_) => false,
    };
    if !from_conda {
        download::official_releases(staging.path()).await?;
    }
    Ok(fs::rename(staging.keep(), target)?)
}

async fn install_from_conda_forge(micromamba: &Path, destination: &Path) -> Result<()> {
    eprintln!("Installing etcd and Kubernetes {KUBERNETES_VERSION} from conda-forge; this happens once");
    let scratch = tempfile::tempdir_in(destination)?;
    let prefix = scratch.path().join("env");
    let output = Command::new(micromamba)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
        // They are self-contained Go programs, and a kubelet would add a third to the download.
        .arg("--no-deps")
        .arg("--prefix")
        .arg(&prefix)
        .args([
            ETCD_PROGRAM,
            &format!("kubernetes-server={KUBERNETES_VERSION}"),
            &format!("kubernetes-client={KUBERNETES_VERSION}"),
        ])
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .context("cannot run micromamba")?;
    ensure!(output.status.success(), "micromamba failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    for name in KUBERNETES_PROGRAMS.into_iter().chain([ETCD_PROGRAM]) {
        fs::copy(prefix.join("bin").join(name), destination.join(name))
            .with_context(|| format!("conda-forge's packages lack {name}"))?;
    }
    Ok(())
}
