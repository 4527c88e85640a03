//! A Shoot's health conditions and constraints: what is checked, and how the findings are combined and written.

pub mod checks;
pub mod heartbeat;
pub mod joining;
pub mod names;
pub mod node_agents;
pub mod report;
pub mod system;
pub mod webhooks;
pub mod workloads;
