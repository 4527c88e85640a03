//! The few words by which every list of the fleet is filtered, sorted and counted.

pub mod facets;
pub mod filter;
mod health;
mod member;
pub mod order;
pub mod phase;
pub mod wanted_versions;

pub use self::{facets::Facets, health::Health, member::Member};
