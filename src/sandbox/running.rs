//! Lets the client commands find a running sandbox, whatever its directory and port.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

/// How to reach a sandbox that runs on this machine.
#[derive(Debug, Serialize, Deserialize)]
pub struct Running {
    pub url: String,
    pub kubeconfig: PathBuf,
}

impl Running {
    /// Leaves a note for the client commands. The sandbox counts as running while the returned file is open.
    pub fn announce(&self) -> io::Result<NamedTempFile> {
        fs::create_dir_all(registry())?;
        let mut file = NamedTempFile::new_in(registry())?;
        file.as_file().lock()?;
        file.write_all(&serde_json::to_vec(self)?)?;
        Ok(file)
    }

    /// This user's running sandboxes. The one that started last comes first.
    pub fn all() -> Vec<Self> {
        let read = |entry: io::Result<fs::DirEntry>| {
            let path = entry.ok()?.path();
            let file = File::open(&path).ok()?;
            let running: Self = serde_json::from_reader(&file).ok()?;
            if file.try_lock_shared().is_ok() {
                // Its sandbox was killed.
                drop(fs::remove_file(path));
                return None;
            }
            Some((file.metadata().ok()?.modified().ok()?, running))
        };
        let mut all: Vec<_> = fs::read_dir(registry()).into_iter().flatten().filter_map(read).collect();
        all.sort_by_key(|(started, _)| std::cmp::Reverse(*started));
        all.into_iter().map(|(_, running)| running).collect()
    }
}

fn registry() -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(".espalier/running")
}
