//! Building blocks for the objects of the programs that Espalier deploys on a seed.

pub mod managed;
pub mod network;
pub mod operator;
pub mod priority;
pub mod rbac;
pub mod shoot_access;
pub mod webhook;
