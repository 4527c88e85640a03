//! The rules behind the status of KKP's objects.

pub mod control_plane;
pub mod installation;
pub mod lifecycle;
pub mod status_edit;
pub mod wrapper;
