//! Gathers the tree of a Shoot, a KKP Cluster or a Seed. Only that object must be readable; any other part that is not
//! says so in the tree.

mod cluster;
mod description;
mod reads;
mod seed;
mod shoot;

pub use self::{cluster::cluster, description::Description, seed::seed, shoot::shoot};
