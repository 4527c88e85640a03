//! Installs on each Seed and self-hosted Shoot the extensions that it needs, and keeps what an installation refers to.

mod deployment;
mod facts;
pub mod finalizers;
pub mod installations;
mod installer;

pub use self::installer::Installer;
