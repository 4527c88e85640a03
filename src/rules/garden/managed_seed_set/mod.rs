//! How a ManagedSeedSet gets and loses its replicas, one at a time.

mod plan;
mod replica;
pub mod templates;
#[cfg(test)]
mod tests;

pub use self::{
    plan::{Action, Plan, Step, plan},
    replica::{Replica, number_in},
};
