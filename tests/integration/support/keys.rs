//! A key for the history of backups.

use std::path::Path;

use age::secrecy::ExposeSecret;
use tempfile::TempDir;

use super::scratch_dir;

pub struct AgeKey {
    pub recipient: String,
    /// The path of its private half.
    pub identity: String,
    dir: TempDir,
}

impl AgeKey {
    #[allow(deprecated, reason = "Debian's age must be able to open what it encrypts")]
    pub fn new() -> Self {
        let (key, dir) = (age::x25519::Identity::generate(), scratch_dir());
        let identity = dir.path().join("identity").to_str().unwrap().to_owned();
        std::fs::write(&identity, key.to_string().expose_secret()).unwrap();
        Self { recipient: key.to_public().to_string(), identity, dir }
    }

    /// It goes with the key.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// For a server that keeps its history in [`Self::dir`].
    pub fn flags(&self) -> [String; 3] {
        let url = format!("--backup-url=file://{}/history", self.dir().display());
        [url, format!("--backup-recipient={}", self.recipient), format!("--backup-identity={}", self.identity)]
    }
}
