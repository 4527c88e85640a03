//! The stand-ins' work on this machine's files.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    error::{Error, Result},
    sandbox::directory::create_private_dir,
};

/// Deletes a folder with its content, if it exists.
pub fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.map_err(on_this_machine),
    }
}

/// Has `write` make a file or folder at the path it is given, and moves that to `target`.
///
/// So `target` appears whole or not at all, even if the sandbox is killed.
pub async fn write_atomically(
    target: PathBuf,
    write: impl FnOnce(&Path) -> io::Result<()> + Send + 'static,
) -> Result<()> {
    let work = move || {
        let folder = target.parent().ok_or(io::ErrorKind::NotFound)?;
        create_private_dir(folder)?;
        let staging = tempfile::tempdir_in(folder)?;
        let staged = staging.path().join("staged");
        write(&staged)?;
        fs::rename(staged, &target)
    };
    tokio::task::spawn_blocking(work).await.map_err(on_this_machine)?.map_err(on_this_machine)
}

/// The error for a failure of this machine, and not of a cluster.
pub fn on_this_machine(error: impl Into<anyhow::Error>) -> Error {
    let error = error.into();
    Error::unavailable(format!("the sandbox cannot use this machine's files or ports: {error:#}")).caused_by(error)
}
