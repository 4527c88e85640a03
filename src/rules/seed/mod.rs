//! What a seed needs before it can host complete control planes, and what the garden is told about that.
//!
//! Like a Shoot's steps, these are pure functions of what has been observed. [`crate::rules::shoot::plan`] explains that.

pub mod backups;
mod druid;
pub mod extensions;
pub mod marks;
mod networks;
pub mod policies;
pub mod preparation;
mod resource_manager;
