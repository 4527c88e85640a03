//! The one list of controllers, and of the rights that Espalier needs.
//!
//! Flags, help, configuration keys and start-up follow from it. So do the chart's `rights.yaml`, the names in its
//! schema and the tables in the docs, which a test keeps current: after a change, run
//! `UPDATE_EXPECT=1 cargo test --lib registry`. To add a controller, write its file and add an entry below `entries/`.

mod entries;
mod entry;
mod features;
#[cfg(test)]
mod generated;
mod rights;
#[cfg(test)]
mod tests;

pub use self::{
    entries::{ENTRIES, GROUP, select},
    entry::{Entry, Place, QueueSpec, Requirement},
    rights::{Right, Verb},
};
