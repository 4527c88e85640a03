//! The fleet's Shoots and Seeds as lists and counts, from the caches.

pub mod attention;
pub mod feeds;
pub mod hints;
pub mod index;
pub mod members;
pub mod overdue;
pub mod projects;
pub mod seeds;
pub mod shoots;
pub mod summary;
pub mod verdicts;
