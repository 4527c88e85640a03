//! Every decision, as a plain function of objects and a time: no I/O, no async, no clock.
//!
//! A rule returns its result together with the reason, so that a preview and the action that
//! follows it cannot disagree.

pub mod access;
pub mod admission;
pub mod apply;
pub mod attention;
pub mod backup;
pub mod care;
pub mod commands;
pub mod conditions;
pub mod cron;
pub mod describe;
pub mod election;
pub mod extension;
pub mod fencing;
pub mod fields;
pub mod fleet;
pub mod fleet_metrics;
pub mod forecast;
pub mod garden;
pub mod hibernation;
pub mod images;
pub mod inventory;
pub mod kubermatic;
pub mod limits;
pub mod machine_state;
pub mod machine_tree;
pub mod maintenance;
pub mod manifests;
pub mod mcm;
pub mod metadata;
pub mod operation;
pub mod ownership;
pub mod policy;
pub mod problems;
pub mod profile_overlay;
pub mod recovery;
pub mod references;
pub mod resource_manager;
pub mod rollout;
pub mod rotation;
pub mod scheduling;
pub mod seed;
pub mod shadow;
pub mod shell;
pub mod shoot;
mod shortening;
pub mod timeline;
pub mod versions;
pub mod worker;
pub mod worker_state;
