//! What wakes an operation, and when to try again. Controllers decide nothing themselves.
//!
//! A controller is a file that builds a [`Controller`] from [`Triggers`] and an operation, and an entry in the
//! [`registry`]. [`Controllers`] starts those that were selected, and a runner drives each of their queues.

mod backup;
mod cluster_status;
mod controller;
mod garden;
mod garden_start;
mod manager;
mod mcm;
mod monitor;
mod own_rights;
pub mod registry;
mod revision;
mod rollout;
mod runner;
mod scope;
mod seed;
mod seed_election;
mod shoot;
mod triggers;
mod worker;
mod worker_state;

#[cfg(test)]
pub use self::manager::DEFAULT_CONCURRENCY;
pub use self::manager::{Controllers, Selection};
use self::{
    controller::{Controller, Reconcile},
    scope::Scope,
    triggers::{Triggers, Wake, wake_matching, wake_owners},
};
