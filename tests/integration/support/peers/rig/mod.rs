//! A landscape whose seeds have real kubelets, on which Espalier and its peers run as Pods.
//!
//! All of it lives in the namespaces of [`super::offline::run_as_a_machine`], which have no route out, and in memory.
//! The garden is Gardener's own API server. The cloud is moto. What the rig plays itself is in [`stand_ins`].

mod cloud;
mod emulated;
mod garden;
mod images;
mod install;
mod machine;
mod node;
mod seed;
pub mod stand_ins;

pub use self::{
    cloud::Cloud,
    emulated::{EmulatedMachine, WORKLOAD_IMAGE},
    garden::{Garden, PROJECT},
    seed::Seed,
};

/// A garden, a cloud and some seeds, which are empty clusters at first.
pub struct Rig {
    pub garden: Garden,
    pub cloud: Cloud,
    pub seeds: Vec<Seed>,
}

impl Rig {
    /// Starts a seed for each of these counts of nodes.
    pub async fn start(nodes: &[u8]) -> Self {
        machine::prepare().await;
        images::build().await;
        let seeds = futures::future::join_all(nodes.iter().zip(1..).map(|(count, number)| Seed::start(number, *count)));
        let (garden, cloud, seeds) = tokio::join!(Garden::start(), Cloud::start(), seeds);
        for seed in &seeds {
            garden.register(seed).await;
        }
        Self { garden, cloud, seeds }
    }
}
