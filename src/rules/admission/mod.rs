//! What Gardener's API server refuses of the changes that Espalier promises or makes.
//!
//! Previews, the forecast, dry runs, readiness and the sandbox's webhook all ask here, so that none of them promises
//! what a real garden would refuse. `docs/compatibility.md` lists the refusals that are not known here.

pub mod hibernation;
mod limits_by_version;
pub mod moves;
pub mod rotations;
pub mod spec;
#[cfg(test)]
mod tests;
pub mod updates;
