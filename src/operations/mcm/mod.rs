//! Explains, scales, deploys and removes a Shoot's machine-controller-manager (MCM).

mod deploy;
mod observe;
mod scale;

pub use self::{
    deploy::{deploy, destroy},
    observe::{Observed, get, pod_count},
    scale::{Steered, scale_to_zero, set_running, steer},
};
