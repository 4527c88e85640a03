//! An extension's side of Gardener's contract, for any extension kind.
//!
//! The seed's agent asks for an operation with an annotation, and follows it in the object's status. The extension
//! holds the object with a finalizer for as long as something stands behind it.

pub mod handshake;
mod progress;

pub use self::progress::{Failure, Progress};
