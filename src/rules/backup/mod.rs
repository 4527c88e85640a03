//! What goes into a ShootState, when one may be written, what history keeps, and whether a backup is good.

pub mod admission;
pub mod changes;
pub mod content;
pub mod difference;
pub mod divergence;
pub mod guards;
pub mod keys;
pub mod readiness;
pub mod record;
pub mod restore;
pub mod restore_mark;
pub mod retention;
pub mod schedule;
pub mod secret;
pub mod verification;
pub mod version;

#[cfg(test)]
mod samples;
#[cfg(test)]
mod vectors;
