//! How a Shoot's credentials are rotated, in Gardener's operations and phases.
//!
//! A user makes a [`Request`], which `admission` accepts or refuses and `effects` puts into words. [`phases`] is what
//! the Shoot's status then says. The keys themselves are in [`crate::rules::shoot::keyring`].

mod admission;
mod effects;
pub mod phases;
mod request;
#[cfg(test)]
mod tests;

pub use self::{
    admission::{check, check_askable, is_busy, next_request},
    effects::effects,
    request::{Request, Subject},
};
