//! The simulated cloud: a file for each VM, `<namespace>/<machine>`, which holds its provider ID,
//! a folder for each bucket below `buckets`, and a file for each DNS name below `dns`.
//!
//! It lies outside every cluster, so that a VM outlives its Machine as a real one does.

use std::{collections::BTreeMap, fs, io, path::PathBuf};

use super::files::remove_folder;
use crate::{
    error::{Error, Result},
    resources::{full::etcd::Store, is_valid_name},
};

/// How the ID of each VM starts.
pub const PROVIDER_ID_PREFIX: &str = "simulated://";

/// The folder that stands for a cloud.
#[derive(Debug)]
pub struct Cloud(PathBuf);

impl Cloud {
    /// The cloud in this folder, which need not exist yet.
    pub fn new(dir: PathBuf) -> Self {
        Self(dir)
    }

    /// The provider ID of each of a namespace's VMs, by the name of its Machine.
    pub fn vms(&self, namespace: &str) -> Result<BTreeMap<String, String>> {
        let dir = self.0.join(namespace);
        let read = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name().to_string_lossy().into_owned(), fs::read_to_string(entry.path())?))
        };
        if !dir.exists() {
            return Ok(BTreeMap::new());
        }
        self.explain(fs::read_dir(&dir).and_then(|entries| entries.map(read).collect()))
    }

    /// Makes a VM, and returns its provider ID, which no later VM of that name shares.
    pub fn create(&self, namespace: &str, machine: &str) -> Result<String> {
        let id = format!("{PROVIDER_ID_PREFIX}{:016x}", fastrand::u64(..));
        let dir = self.0.join(namespace);
        self.explain(fs::create_dir_all(&dir).and_then(|()| fs::write(dir.join(machine), &id))).map(|()| id)
    }

    /// Removes a VM for good.
    pub fn destroy(&self, namespace: &str, machine: &str) -> Result<()> {
        let dir = self.0.join(namespace);
        self.explain(fs::remove_file(dir.join(machine)))?;
        // This fails while other VMs are left.
        drop(fs::remove_dir(dir));
        Ok(())
    }

    /// The file for the snapshot in one of etcd-druid's stores.
    pub fn snapshot(&self, store: &Store) -> Result<PathBuf> {
        Ok(self.in_bucket(&store.container, &store.prefix)?.join("snapshot.tar"))
    }

    /// Removes all snapshots of one BackupEntry.
    pub fn delete_backups(&self, bucket: &str, entry: &str) -> Result<()> {
        remove_folder(&self.in_bucket(bucket, entry)?)
    }

    /// The folder of the DNS names.
    pub fn dns(&self) -> PathBuf {
        self.0.join("dns")
    }

    /// The file that holds the address of a DNS name.
    pub fn record(&self, name: &str) -> Result<PathBuf> {
        let file = is_valid_name(name).then(|| self.dns().join(name));
        file.ok_or_else(|| Error::invalid("spec.name", "must be a DNS name without a wildcard"))
    }

    fn in_bucket(&self, bucket: &str, prefix: &str) -> Result<PathBuf> {
        if !is_valid_name(bucket) || !prefix.split('/').all(is_valid_name) {
            return Err(Error::invalid("store", "its container and each part of its prefix must be a name"));
        }
        Ok(self.0.join("buckets").join(bucket).join(prefix))
    }

    fn explain<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| {
            Error::unavailable(format!("cannot use the cloud in {}: {error}", self.0.display())).caused_by(error)
        })
    }
}
