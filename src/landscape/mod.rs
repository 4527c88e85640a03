//! The clusters that Espalier works on: live reads, watch caches and the one writer.

mod access;
pub mod backup_store;
mod cache;
mod client;
mod clusters;
mod connection;
mod credentials;
mod declared;
mod discovery;
mod explanations;
mod failure;
mod handle;
pub mod leadership;
mod link;
pub mod outside;
pub mod reviews;
mod stream;
mod throttle;
mod watch;
pub mod writer;

pub use access::Access;
pub use cache::{Cache, CacheState, Snapshot, Stale, Subscription, UntypedCache, Update};
pub use client::{Client, Guard};
pub use clusters::Landscape;
pub use connection::{Connection, Filter};
pub use declared::{DeclaredCache, DeclaredCaches};
pub use handle::Handle;
pub use link::RequestLimits;
