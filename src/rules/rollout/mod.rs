//! Brings many clusters to a version, in waves that stop at the first sign of harm.
//!
//! A rollout's spec is read into an [`Order`]. [`plan()`] gives each selected cluster a turn, and the status keeps those.
//! From then on, each pass of the controller takes one [`step()`]: it judges the `progress` of the clusters that were
//! changed, and names those whose turn has come. For each of them, [`start()`] decides from the live object.

mod change;
mod order;
mod plan;
mod progress;
mod start;
mod state;
mod step;
#[cfg(test)]
mod tests;
mod timetable;
mod waves;
mod window;

pub use self::{
    change::Offered,
    order::{Change, Order},
    plan::{Candidate, check_size, plan},
    progress::Sighting,
    start::{Circumstances, Start, changed, destination, holds, start},
    state::{explain, message, state},
    step::{Step, step},
    timetable::{Timetable, timetable},
    window::Opening,
};
