//! Generates the reference pages from the code, and fails if a page has drifted from it.
//!
//! `UPDATE_EXPECT=1 cargo test --lib manual` rewrites the pages. The tables of controllers and of Espalier's own rights
//! come from `controllers::registry`.

mod api;
mod commands;
mod configuration;
mod metrics;
