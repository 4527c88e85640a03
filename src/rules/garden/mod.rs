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
