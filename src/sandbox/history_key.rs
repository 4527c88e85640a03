//! The key with which the sandbox encrypts its history of backups.

use anyhow::{Context, Result};

use super::directory::{Directory, HISTORY, HISTORY_KEY, HISTORY_RECIPIENT};
use crate::sealing;

/// Makes whichever half of the key is missing. Returns what the user must know if that locks versions out.
pub fn ensure(dir: &Directory) -> Result<Option<String>> {
    let path = dir.path(HISTORY_KEY);
    if path.exists() {
        if !dir.path(HISTORY_RECIPIENT).exists() {
            let recipient = sealing::recipient_in(&dir.read(HISTORY_KEY)?)
                .with_context(|| format!("{} holds no key; put the right file back, or delete it", path.display()))?;
            dir.write(HISTORY_RECIPIENT, &recipient)?;
        }
        return Ok(None);
    }
    let (private, public) = sealing::generate_identity();
    dir.write(HISTORY_RECIPIENT, &public)?;
    dir.write(HISTORY_KEY, &private)?;
    Ok(dir.path(HISTORY).exists().then(|| {
        format!(
            "Warning: {} was missing, so a new key has been made. The backups in {HISTORY}/ from before now cannot be \
             opened with it. If you have a copy of the old key, append it to that file and start again.",
            path.display()
        )
    }))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_lost_key_is_reported_and_a_lost_recipient_comes_back() {
        let root = tempfile::tempdir().unwrap();
        let dir = Directory::open(root.path(), false).unwrap();
        assert_eq!(ensure(&dir).unwrap(), None);
        let recipient = dir.read(HISTORY_RECIPIENT).unwrap();
        fs::create_dir(dir.path(HISTORY)).unwrap();

        fs::remove_file(dir.path(HISTORY_RECIPIENT)).unwrap();
        assert_eq!(ensure(&dir).unwrap(), None);
        assert_eq!(dir.read(HISTORY_RECIPIENT).unwrap(), recipient);

        fs::remove_file(dir.path(HISTORY_KEY)).unwrap();
        assert!(ensure(&dir).unwrap().unwrap().contains("history.key was missing"));
        assert_ne!(dir.read(HISTORY_RECIPIENT).unwrap(), recipient);
    }
}
