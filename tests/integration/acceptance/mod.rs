//! Tests that each start a whole sandbox.
//!
//! They take minutes, and tests start in the order of their names. So these come first, and the short ones keep the
//! cores busy until the end.

mod backup_drill;
mod patch_day;
mod real_nodes;
mod recovery;
mod rotation_and_drain;
mod sandbox;
mod shoot;
mod upgrade;
