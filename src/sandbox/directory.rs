//! The sandbox's directory. Later releases must open it, so its layout is versioned.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;

const STATE: &str = "sandbox.json";
const LOCK: &str = "sandbox.lock";
pub const KUBECONFIG: &str = "kubeconfig";
pub const TOKEN: &str = "token";
pub const ENV: &str = "env";
pub const SEEDS: &str = "seeds";
pub const PKI: &str = "pki";
pub const ETCD: &str = "etcd";
pub const LOGS: &str = "logs";
pub const CLOUD: &str = "cloud";
pub const SHOOTS: &str = "shoots";
pub const HISTORY: &str = "history";
pub const HISTORY_KEY: &str = "history.key";
pub const HISTORY_RECIPIENT: &str = "history.pub";
/// All that the sandbox writes beside its state and lock, and so all that a reset deletes.
const CONTENTS: [&str; 12] =
    [KUBECONFIG, TOKEN, ENV, SEEDS, PKI, ETCD, LOGS, CLOUD, SHOOTS, HISTORY, HISTORY_KEY, HISTORY_RECIPIENT];

/// The name of the context in each kubeconfig that the sandbox writes.
pub const CONTEXT: &str = "espalier-sandbox";
/// For etcd and the API server, as servers and as each other's clients.
pub const CERTIFICATE: &str = "pki/loopback.crt";

/// What the sandbox remembers from one start to the next.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SavedState {
    format_version: u32,
    pub demo_loaded: bool,
    /// Used again if it is free, so that copies of the kubeconfig keep working.
    pub api_server_port: Option<u16>,
    pub second_api_server_port: Option<u16>,
}

/// A sandbox's directory, which no other sandbox can open while this exists.
#[derive(Debug)]
pub struct Directory {
    root: PathBuf,
    pub state: SavedState,
    _lock: File,
}

impl Directory {
    /// Creates or opens the directory. With `reset`, it deletes what an earlier sandbox left there.
    pub fn open(root: &Path, reset: bool) -> Result<Self> {
        Self::try_open(root, reset).with_context(|| format!("cannot use {} for the sandbox", root.display()))
    }

    fn try_open(root: &Path, reset: bool) -> Result<Self> {
        let root = std::path::absolute(root)?;
        let is_sandbox = is_sandbox(&root);
        if !is_sandbox && let Some(name) = [STATE].iter().chain(&CONTENTS).find(|name| root.join(name).exists()) {
            bail!("it is no sandbox, and its {name} would be overwritten; choose another --dir");
        }
        create_private_dir(&root)?;
        let lock = File::create(root.join(LOCK))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another `espalier dev` is using it; stop that, or choose another --dir")
            }
            other => other?,
        }

        let state = SavedState { format_version: FORMAT_VERSION, ..SavedState::default() };
        let mut directory = Self { root, state, _lock: lock };
        if is_sandbox && !reset {
            ensure!(
                directory.path(STATE).exists(),
                "its {STATE} is missing; put that back, or start afresh with --reset"
            );
            directory.state = serde_json::from_slice(&fs::read(directory.path(STATE))?)
                .with_context(|| format!("{STATE} is damaged; start afresh with --reset"))?;
            let version = directory.state.format_version;
            ensure!(
                version == FORMAT_VERSION,
                "it has format {version}; use a newer Espalier, or start afresh with --reset"
            );
            return Ok(directory);
        }
        directory.save_state()?;
        for path in CONTENTS.map(|name| directory.path(name)).iter().filter(|path| path.exists()) {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
        }
        Ok(directory)
    }

    /// The absolute path of a file or folder in it.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// Reads a file that the sandbox has written.
    pub fn read(&self, name: &str) -> Result<String> {
        fs::read_to_string(self.path(name))
            .with_context(|| format!("cannot read the sandbox's {name}; start afresh with --reset"))
    }

    /// Stores [`Self::state`] for the next start.
    pub fn save_state(&self) -> Result<()> {
        self.write(STATE, &serde_json::to_string_pretty(&self.state)?).map(drop)
    }

    /// Writes a file that only its owner can read, all at once.
    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.path(name);
        let write = || -> io::Result<()> {
            create_private_dir(path.parent().unwrap_or(&self.root))?;
            let mut file = tempfile::NamedTempFile::new_in(&self.root)?;
            file.write_all(text.as_bytes())?;
            file.persist(&path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

/// Whether a sandbox has made this directory. Nothing in any other may be deleted.
///
/// If the state is lost or damaged, two other traces must show it. One alone may be chance, or a copied kubeconfig.
fn is_sandbox(root: &Path) -> bool {
    let read = |name: &str| fs::read_to_string(root.join(name)).ok();
    let state = read(STATE).and_then(|text| serde_json::from_str::<SavedState>(&text).ok());
    let traces = [
        read(LOCK).is_some_and(|text| text.is_empty()),
        read(KUBECONFIG).is_some_and(|text| text.contains(CONTEXT)),
        root.join(CERTIFICATE).is_file(),
    ];
    state.is_some_and(|state| state.format_version > 0) || traces.into_iter().filter(|is_there| *is_there).count() >= 2
}

/// Creates a folder and its missing parents, for their owner alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(root: &Path, reset: bool) -> String {
        format!("{:#}", Directory::open(root, reset).unwrap_err())
    }

    #[test]
    fn a_reset_works_without_the_state() {
        for (state, cause) in [(None, "sandbox.json is missing"), (Some("{"), "sandbox.json is damaged")] {
            let root = tempfile::tempdir().unwrap();
            let certificate = Directory::open(root.path(), false).unwrap().write(CERTIFICATE, "a").unwrap();
            let path = root.path().join(STATE);
            state.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
            let said = refusal(root.path(), false);
            assert!(said.contains(cause) && said.contains("--reset") && certificate.exists(), "{said}");
            Directory::open(root.path(), true).unwrap();
            assert!(path.exists() && !certificate.exists());
        }
    }

    #[test]
    fn a_reset_deletes_nothing_of_a_strangers() {
        for (name, text) in [(STATE, r#"{"of": "another program"}"#), (LOCK, ""), (KUBECONFIG, CONTEXT)] {
            let root = tempfile::tempdir().unwrap();
            fs::write(root.path().join(name), text).unwrap();
            fs::create_dir(root.path().join(LOGS)).unwrap();
            assert!(refusal(root.path(), true).contains("it is no sandbox"), "{name}");
            assert!(root.path().join(LOGS).exists());
            assert_eq!(fs::read_to_string(root.path().join(name)).unwrap(), text);
        }
    }
}
