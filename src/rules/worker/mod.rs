//! How a Worker's pools become machines, and when machines may be taken over, restored or deleted.
//!
//! The handshake with the gardenlet is the same as for every extension kind, and is in [`super::extension`].

pub mod adoption;
pub mod autoscaling;
pub mod deletion;
pub mod plan;
pub mod predicates;
pub mod provider;
pub mod readiness;
pub mod restore;
mod share;
pub mod warnings;
pub mod zone;
