//! A Project's namespace, its limits and its members' rights.

pub mod namespace;
pub mod rbac;
pub mod resource_quota;
pub mod status;
