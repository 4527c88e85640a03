//! Builds, moves and deletes a Shoot's control plane, and watches over its health.
//!
//! One call is one pass: it runs every step that can run, and returns instead of waiting. So a Shoot holds up no other.
//! An attempt remembers between passes which steps are done, but all that matters is in the clusters: after a restart,
//! a new attempt runs the whole graph again.
//!
//! The steps themselves are in [`crate::rules::shoot`]. Here their plans are carried out.

pub mod addresses;
mod agent;
pub mod care;
mod connections;
mod executor;
mod fence;
mod generate;
pub mod heartbeat;
mod node_care;
mod rewrite;

pub use self::{
    agent::SeedAgent,
    connections::{ShootConnections, connect},
    executor::{Executor, Planner},
    fence::Fence,
    generate::token as issue_token,
};
