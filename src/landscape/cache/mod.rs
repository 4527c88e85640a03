//! The objects of one kind in one cluster, as its watch last saw them.
//!
//! kube's own store cannot list one namespace, tell an unreadable object from a missing one, or
//! report what vanished during a relist, and each of those would cost us a wrong decision.
//!
//! There are about sixty views, and code that is generic over one is compiled for each. So all the work is done by an
//! [`UntypedCache`], which knows its objects only as `dyn AnyView`, and [`Cache`] is a thin typed face of it.

mod lock;
mod state;
mod store;
#[cfg(test)]
mod tests;
mod typed;
mod untyped;
mod view;

pub use state::{CacheState, Stale};
pub use typed::{Cache, Snapshot, Update};
pub use untyped::{Subscription, UntypedCache};
pub use view::{AnyEntry, ViewType};
