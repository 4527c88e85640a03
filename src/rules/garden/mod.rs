//! The decisions of the garden controllers. Hibernation and maintenance, which the API also
//! previews, are one level up.

pub mod cloud_profile;
pub mod csr;
pub mod installations;
pub mod plant;
pub mod project;
pub mod protection;
pub mod secrets;
pub mod seed_checks;
pub mod seed_lifecycle;
pub mod shoot_lifetime;
pub mod shoot_retry;
pub mod shoot_status;

use super::versions;
use crate::error::{Refusal, Result};

/// The oldest that today's Gardener supports.
const OLDEST_KUBERNETES: (u64, u64) = (1, 32);

pub fn check_version(version: &str) -> Result<()> {
    if versions::parse(version).is_some_and(|it| (it.major, it.minor) >= OLDEST_KUBERNETES) {
        return Ok(());
    }
    let (major, minor) = OLDEST_KUBERNETES;
    Err(Refusal::UnsupportedVersion
        .because(format!("the garden runs Kubernetes {version:.40}; it needs {major}.{minor} or later")))
}
