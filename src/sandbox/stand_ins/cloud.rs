//! The simulated cloud: a file for each VM, `<namespace>/<machine>`, which holds its provider ID.
//!
//! It lies outside every cluster, so that a VM outlives its Machine as a real one does.

use std::{collections::BTreeMap, fs, io, path::PathBuf};

use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Cloud(PathBuf);

impl Cloud {
    pub fn new(dir: PathBuf) -> Self {
        Self(dir)
    }

    /// Provider IDs by the name of their Machine.
    pub fn vms(&self, namespace: &str) -> Result<BTreeMap<String, String>> {
        let dir = self.0.join(namespace);
        let read = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name().to_string_lossy().into_owned(), fs::read_to_string(entry.path())?))
        };
        self.explain(fs::create_dir_all(&dir).and_then(|()| fs::read_dir(&dir)?.map(read).collect()))
    }

    /// Returns the provider ID, which no later VM of that name shares.
    pub fn create(&self, namespace: &str, machine: &str) -> Result<String> {
        let id = format!("simulated://{:016x}", fastrand::u64(..));
        self.explain(fs::write(self.0.join(namespace).join(machine), &id)).map(|()| id)
    }

    pub fn destroy(&self, namespace: &str, machine: &str) -> Result<()> {
        self.explain(fs::remove_file(self.0.join(namespace).join(machine)))
    }

    fn explain<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| Error::Unavailable(format!("cannot use the cloud in {}: {error}", self.0.display())))
    }
}
