//! Finds etcd and the Kubernetes programs, and installs them if this machine lacks them.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{
    cache::{cached, from_conda_forge},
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
        let target = cached(&format!("kubernetes-{KUBERNETES_VERSION}"), install)
            .await
            .context("cannot install etcd and Kubernetes; KUBEBUILDER_ASSETS can name a directory that has them")?;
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

async fn install(destination: &Path) -> Result<()> {
    let packages = [
        ETCD_PROGRAM.into(),
        format!("kubernetes-server={KUBERNETES_VERSION}"),
        format!("kubernetes-client={KUBERNETES_VERSION}"),
    ];
    let files: Vec<_> = KUBERNETES_PROGRAMS.iter().chain(&[ETCD_PROGRAM]).map(|name| format!("bin/{name}")).collect();
    if !from_conda_forge(&format!("etcd and Kubernetes {KUBERNETES_VERSION}"), &packages, &files, destination).await {
        download::official_releases(destination).await?;
    }
    Ok(())
}
