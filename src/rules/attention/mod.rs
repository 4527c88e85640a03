//! Whether a Shoot, a KKP Cluster or a Seed needs a person, why, and since when.
//!
//! Each signal gives at most one [`Attention`], and the most urgent of them stands for the object. Signals are read
//! from cause to symptom, so that of two at one level the cause counts. Gardener's one word for health cannot do this:
//! it calls a creation healthy for as long as that reports no error.

pub mod cluster;
mod conditions;
mod level;
pub mod machines;
pub mod seed;
pub mod shoot;
#[cfg(test)]
mod tests;

pub use self::level::{Attention, Level, Reach, with_codes};
