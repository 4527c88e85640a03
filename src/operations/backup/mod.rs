//! Saves what a Shoot needs on another seed, keeps its history, and says whether it is good.

mod collect;
pub mod history;
pub mod inspect;
mod inspections;
pub mod losses;
pub mod outlines;
pub mod periodic;
pub mod readiness;
pub mod restore;
mod save;

pub use self::save::{BackupRequest, take, take_for_migration};
