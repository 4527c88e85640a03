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

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    format_version: u32,
    pub demo_loaded: bool,
    /// Used again if it is free, so that copies of the kubeconfig keep working.
    pub api_server_port: Option<u16>,
    pub second_api_server_port: Option<u16>,
}

#[derive(Debug)]
pub struct Directory {
    root: PathBuf,
    pub state: State,
    _lock: File,
}

impl Directory {
    pub fn open(root: &Path, reset: bool) -> Result<Self> {
        Self::try_open(root, reset).with_context(|| format!("cannot use {} for the sandbox", root.display()))
    }

    fn try_open(root: &Path, reset: bool) -> Result<Self> {
        let root = std::path::absolute(root)?;
        let is_sandbox = root.join(STATE).exists();
        if !is_sandbox && let Some(name) = CONTENTS.iter().find(|name| root.join(name).exists()) {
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

        let mut directory =
            Self { root, state: State { format_version: FORMAT_VERSION, ..State::default() }, _lock: lock };
        if is_sandbox && !reset {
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

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.path(KUBECONFIG)
    }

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

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
