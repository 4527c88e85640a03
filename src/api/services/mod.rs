//! The gRPC services. They translate between proto and `operations`, and do nothing else.

mod backup;
mod backup_readiness;
mod cluster;
mod conditions;
mod controller;
mod credentials;
mod describe;
mod fleet;
mod forecast;
mod hibernation;
mod images;
mod inventory;
mod kubermatic;
mod maintenance;
mod mcm;
mod moves;
mod problem;
mod rollout;
mod shadow;
mod shared;
mod shoot;
mod timeline;
mod worker_state;

pub use self::shared::Api;
use self::shared::{ListResponse, Reply, filter, list_response};
