//! Plays each scenario to two gardens, one with Gardener's manager and one with Espalier, and compares all objects.
//!
//! Espalier also shadows the manager, and must report no write that the compatibility page does not explain.

mod first_controllers;
mod known;
mod snapshot;
mod twins;

use self::twins::Twins;
