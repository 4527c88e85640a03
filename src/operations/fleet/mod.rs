//! The fleet's Shoots and Seeds as lists and counts, from the caches.

pub mod feeds;
pub mod index;
pub mod seeds;
pub mod shoots;
pub mod summary;
