//! A Shoot's machine-controller-manager (MCM): the objects that it consists of, and how many replicas it should have.

mod access;
mod component;
mod monitoring;
mod names;
mod replicas;

pub use self::{
    access::ShootRights,
    component::Mcm,
    names::WEBHOOK_LABEL,
    replicas::{Facts, Rule, Target, check_removable, decide, deployed_replicas, steer},
};
