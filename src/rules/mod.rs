//! Every decision, as a plain function of objects and a time: no I/O, no async, no clock.
//!
//! A rule returns its result together with the reason, so that a preview and the action that
//! follows it cannot disagree.

pub mod backup;
pub mod cron;
pub mod hibernation;
pub mod kubermatic;
pub mod machine_state;
pub mod machine_tree;
pub mod maintenance;
pub mod mcm;
pub mod ownership;
pub mod versions;
pub mod worker_state;
