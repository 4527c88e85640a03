//! What has happened to a cluster, read from what the garden and its seed still hold.
//!
//! Each source gives a [`Strand`]: its entries, and a note on how much of the past the clusters keep of it.

pub mod backups;
pub mod edits;
pub mod events;
pub mod status;
mod strand;

pub use self::strand::{Entry, Source, Strand};
