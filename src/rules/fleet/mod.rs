//! The few words by which every list of the fleet is filtered, sorted and counted.

pub mod facets;
pub mod filter;
mod health;
pub mod order;

pub use self::{facets::Facets, health::Health};
