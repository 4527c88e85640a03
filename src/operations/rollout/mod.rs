//! Rollouts: what the API does with them, and what their controller does.
//!
//! The controller patches clusters with Espalier's own account, so a rollout must prove whose rights it has.
//! `mandate` does that, and checks those rights before each change.

mod drain;
mod mandate;
mod planning;
mod reconcile;
mod requests;
mod sightings;
mod turns;

pub use self::{
    mandate::POLICY_DELAY,
    reconcile::reconcile,
    requests::{Control, Report, Requester, control, create, get, list},
};
