//! The use cases: read, decide, write. Each exists once, for REST, gRPC and its controller.

pub mod apply;
pub mod backup;
pub mod commands;
mod context;
pub mod controller_status;
pub mod describe;
pub mod election;
pub mod events;
pub mod extension;
pub mod fleet;
pub mod forecast;
pub mod garden;
pub mod hibernation;
pub mod kubeconfig;
pub mod kubermatic;
pub mod lists;
pub mod long_work;
pub mod machine_objects;
pub mod maintenance;
pub mod mcm;
pub mod outcome;
mod ownership;
mod placement;
mod references;
pub mod settings;
pub mod shadow;
pub mod shoot;
pub mod worker;
pub mod worker_state;
pub mod worker_state_sync;

pub use self::{context::Context, outcome::Outcome, settings::Settings};
