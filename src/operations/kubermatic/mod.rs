//! Reads and patches the status of KKP's objects.
//!
//! Clusters live on the seeds. The other kinds live on KKP's master, which is the garden cluster.

pub mod backups;
pub mod batches;
pub mod cluster_status;
pub mod clusters;
pub mod master;
pub mod seed_rights;
mod status;
mod version;
pub mod wrapper;

pub use self::{
    status::{StatusEditor, StatusKind},
    version::{version, version_settings},
};
