//! The rules behind the status of KKP's objects, and behind the rights to them.

pub mod access;
pub mod backups;
pub mod control_plane;
pub mod installation;
pub mod lifecycle;
pub mod status_edit;
pub mod updates;
pub mod wrapper;
