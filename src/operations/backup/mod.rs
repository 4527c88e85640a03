//! Saves what a Shoot needs on another seed, keeps its history, and says whether it is good.

mod collect;
pub mod history;
pub mod inspect;
pub mod readiness;
pub mod restore;
mod save;

pub use self::save::{Backup, Periodic, Request, archive_changes, save_changes, take, take_for_migration};
use crate::{
    error::{Error, Result},
    resources::Key,
};

/// What a caller may do to a ShootState.
#[derive(Clone, Copy, Debug)]
pub struct Rights {
    pub may_create: bool,
    pub may_replace: bool,
}

impl Rights {
    fn check(self, key: &Key, exists: bool) -> Result<()> {
        match (exists, self.may_create, self.may_replace) {
            (false, false, _) => {
                Err(Error::Forbidden(format!("the first backup of {key} needs create on shootstates")))
            }
            (true, _, false) => {
                Err(Error::Forbidden(format!("replacing the backup of {key} needs patch or update on shootstates")))
            }
            _ => Ok(()),
        }
    }
}
