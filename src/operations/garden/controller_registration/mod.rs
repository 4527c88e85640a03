//! Installs on each Seed the extensions that it needs, and keeps what an installation refers to.

mod deployment;
pub mod finalizers;
pub mod installations;
