//! Plays the part of Gardener's API server that CRDs lack, as a webhook for the Shoots that users create.

mod defaults;
mod registration;
mod review;
mod seeds;
mod updates;

pub use self::{
    registration::{register, unregister},
    review::routes,
};
