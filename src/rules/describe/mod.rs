//! A cluster as a tree that leads to its trouble.

pub mod cluster;
pub mod control_plane;
pub mod machines;
mod node;
pub mod shoot;

pub use self::node::Node;
