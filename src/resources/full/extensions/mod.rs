//! Gardener's extension kinds, which live on a seed.
//!
//! Each is a request from the seed's agent to an extension, and `spec.type` says which extension is meant. They share
//! the fields by which the two sides talk, so [`AnyExtension`] can read and edit an object of any of these kinds.

mod common;
mod kinds;
mod operating_system;
mod worker;

pub use self::{common::*, kinds::*, operating_system::*, worker::*};
