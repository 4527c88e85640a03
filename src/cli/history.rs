//! The flags that turn the history of backups on.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, anyhow};

use super::config::Config;
use crate::{landscape::backup_store::Store, operations::backup::history::History, sealing::Keyring};

/// Where the history of backups is kept, and with which keys.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "History of backups")]
pub struct HistoryFlags {
    /// Keep each version of a backup in this store: `file:///FOLDER`, `s3://BUCKET/FOLDER`, `gs://BUCKET/FOLDER` or
    /// `az://CONTAINER/FOLDER`
    #[arg(long = "backup-url", value_name = "URL", requires = "recipients")]
    pub url: Option<String>,
    /// Encrypt the versions to this public key of age; repeat for each
    #[arg(long = "backup-recipient", value_name = "AGE_KEY", num_args = 1.., requires = "url")]
    pub recipients: Vec<String>,
    /// A file of private keys, as age-keygen writes it. Inspecting and restoring need it, and saving does not
    #[arg(long = "backup-identity", value_name = "FILE", requires = "url")]
    pub identity: Option<PathBuf>,
    /// Sign versions with this Ed25519 key in PEM, and restore only signed ones
    #[arg(long = "backup-signing-key", value_name = "FILE", requires = "url")]
    pub signing_key: Option<PathBuf>,
    /// Restore only signed versions, and trust the public keys in this PEM file too
    #[arg(long = "backup-verify-key", value_name = "FILE", requires = "url")]
    pub verify_key: Option<PathBuf>,
}

impl HistoryFlags {
    /// Opens the history that these flags name, if they name one.
    pub fn open(&self, config: &Config) -> Result<Option<Arc<History>>> {
        let Some(url) = &self.url else { return Ok(None) };
        let store = Store::open(url).map_err(|cause| anyhow!("cannot use --backup-url: {cause}"))?;
        let mut keyring = Keyring::default();
        for (number, recipient) in (1..).zip(&self.recipients) {
            keyring
                .add_recipient(recipient.trim())
                .map_err(|cause| anyhow!("cannot use --backup-recipient number {number}: {cause}"))?;
        }
        load("--backup-identity", self.identity.as_deref(), |text| keyring.add_identities(text))?;
        load("--backup-signing-key", self.signing_key.as_deref(), |text| keyring.sign_with(text))?;
        load("--backup-verify-key", self.verify_key.as_deref(), |text| keyring.trust(text))?;
        if self.identity.is_some() && !keyring.opens_its_own() {
            tracing::warn!(
                "--backup-identity has the key of no --backup-recipient, so this server cannot open what it saves"
            );
        }
        let max_bytes = config.settings().limits.machine_state_bytes.get();
        Ok(Some(Arc::new(History::new(store, keyring, config.retention(), max_bytes))))
    }
}

fn load<E: Display>(flag: &str, path: Option<&Path>, add: impl FnOnce(&str) -> Result<(), E>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let failed = |cause: &dyn Display| anyhow!("cannot use {flag} {}: {cause}", path.display());
    add(&fs::read_to_string(path).map_err(|error| failed(&error))?).map_err(|error| failed(&error))
}
