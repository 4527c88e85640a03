//! Carries out the operation that a Worker asks for.
//!
//! The handshake with the gardenlet is that of [`super::extension`]. What is done within it is up to a
//! [`plugin`]: either machines are made through the machine-controller-manager (MCM), or a library user's own
//! actuator is called.

mod actuator;
mod deletion;
mod machines;
pub mod plugin;
mod restore;
mod serve;

pub use self::serve::reconcile;
