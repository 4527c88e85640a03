//! Keeps two control planes from acting for one Shoot. `docs/reference/fencing.md` has the protocol and its limits.
//!
//! Each recovery begins a new [`Epoch`]. A control plane learns the latest one from the garden, or else from a DNS
//! record, and [`judge`] says what follows. While it is confirmed, it gets a permit that ends by itself. The admission
//! [`policy`] has the seed's own API server hold MCM and the extensions to that permit, even if Espalier does not run.
//! A recovery waits until every earlier permit has ended. What it has superseded is stopped and removed as
//! [`leftovers`](crate::rules::shoot::leftovers).

mod epoch;
pub mod marks;
pub mod owner_record;
pub mod policy;
#[cfg(test)]
mod simulation;
mod timing;

pub use self::{
    epoch::{Epoch, Verdict, judge},
    timing::Timing,
};
