//! The folders in this user's cache that hold the sandbox's programs.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

/// The folder of this name, which `fill` fills on the first call.
///
/// It appears complete or not at all, and sandboxes that start together fill it once.
pub async fn cached(name: &str, fill: impl AsyncFnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = dirs::cache_dir().context("there is no cache directory; set XDG_CACHE_HOME")?.join("espalier");
    let target = cache.join(name);
    if target.exists() {
        return Ok(target);
    }
    fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join("install.lock"))?;
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    if !target.exists() {
        let staging = tempfile::tempdir_in(&cache)?;
        fill(staging.path()).await?;
        fs::rename(staging.keep(), &target)?;
    }
    Ok(target)
}

/// Copies these files of conda-forge's packages into `destination`. Says whether that has worked.
pub async fn from_conda_forge(what: &str, packages: &[String], files: &[String], destination: &Path) -> bool {
    let Ok(micromamba) = which::which("micromamba") else { return false };
    eprintln!("Installing {what} from conda-forge; this happens once");
    let copied = copy_from_packages(&micromamba, packages, files, destination).await;
    copied.inspect_err(|error| eprintln!("{error:#}\nTrying the official downloads instead")).is_ok()
}

async fn copy_from_packages(
    micromamba: &Path,
    packages: &[String],
    files: &[String],
    destination: &Path,
) -> Result<()> {
    let scratch = tempfile::tempdir_in(destination)?;
    let prefix = scratch.path().join("env");
    let output = Command::new(micromamba)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
        // They are self-contained Go programs.
        .arg("--no-deps")
        .arg("--prefix")
        .arg(&prefix)
        .args(packages)
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .context("cannot run micromamba")?;
    ensure!(output.status.success(), "micromamba failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    for file in files {
        let name = file.rsplit('/').next().unwrap_or(file);
        fs::copy(prefix.join(file), destination.join(name))
            .with_context(|| format!("conda-forge's packages lack {name}"))?;
    }
    Ok(())
}
