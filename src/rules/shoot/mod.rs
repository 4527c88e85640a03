//! How a Shoot becomes a control plane on its seed: when, in which steps, and with which objects.
//!
//! - [`gates`] say whether an operation is due, and [`inputs`] fix what it builds from in a [`blueprint`].
//! - [`flows`] are the graphs of steps, and an [`attempt`] is one walk through a graph.
//! - Each of the [`steps`] is a pure function from what has been observed to a [`plan`].
//! - The [`components`] are the parts of a control plane, and the [`requests`] are what it needs from extensions.
//! - [`nodes`] says what is on each machine, and [`system`] what runs inside the cluster for it to work.
//! - [`status`] is what the Shoot says about all this, and [`ignored`] names the settings that have no effect.

pub mod attempt;
pub mod backups;
pub mod blueprint;
pub mod certificates;
pub mod components;
pub mod endpoint;
pub mod extension;
pub mod fault;
pub mod flags;
pub mod flows;
pub mod gates;
pub mod ignored;
pub mod inputs;
pub mod keyring;
pub mod keys;
pub mod kubeconfig;
pub mod leftovers;
pub mod live_shoot;
pub mod nodes;
pub mod pass;
pub mod plan;
pub mod pools;
pub mod requests;
pub mod running_steps;
pub mod seed;
pub mod status;
pub mod steps;
pub mod system;
#[cfg(test)]
mod tests;
pub mod tokens;
pub mod validation;
