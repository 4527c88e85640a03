//! What goes into a ShootState, when one may be written, and when the next is due.

pub mod content;
pub mod guards;
pub mod schedule;

#[cfg(test)]
mod vectors;
