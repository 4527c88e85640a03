//! What a Shoot's next maintenance does to its versions, and why.
//!
//! [`plan_versions`] chooses the versions, from the Shoot's view alone, so that a forecast can call it for the whole
//! fleet. [`plan()`] adds all else that changes in the Shoot, and [`report`] puts the result into its status.

pub mod bindings;
mod catalog;
mod changes;
mod images;
pub mod inheritance;
mod plan;
mod releases;
pub mod report;
mod requests;
mod retired;
pub mod schedule;
mod updates;
pub mod window;

pub use self::{
    catalog::Catalog,
    changes::{BlockedUpdate, Cause, MaintenanceReason, Target, VersionChange},
    images::can_run,
    plan::{Plan, give_up, plan, withdraw_confirmation},
    requests::{describe_tasks, rotation_date},
    updates::{PoolVersions, VersionPlan, plan_versions},
};
