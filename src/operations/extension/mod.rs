//! Answers the requests in extension objects of any kind.
//!
//! An [`ExtensionActuator`] does the work for one kind and type, and a [`Registry`] keeps the handshake with the seed's
//! agent around it. One call is one [`Pass`]: it writes what can be written, and returns instead of waiting. All that
//! it knows is in the cluster, so one object holds up no other, and a restart loses nothing.

mod pass;
mod registry;

pub use self::{
    pass::{Answer, ExtensionActuator, Pass},
    registry::Registry,
};
