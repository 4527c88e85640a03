//! A cluster as a tree that leads to its trouble.

pub mod backup;
pub mod cluster;
pub mod control_plane;
pub mod machines;
mod node;
pub mod seed;
pub mod shoot;
pub mod user_machines;
mod verdict;
pub mod workloads;

pub use self::{node::Node, verdict::verdict};
