//! How a step reads and writes without doing either itself.
//!
//! A step is a pure function of what has been [`Observed`], and returns a [`Progress`]. Where it needs an object that
//! has not been read yet, or wants one changed, it returns that as the [`Next`] thing to do. The operation does it,
//! notes the result, and calls the step again from its beginning. That goes on until the step is done or blocked.
//!
//! So a step reads like a script, in which each `?` waits for the line before it, and [`all`] does things side by side:
//!
//! ```text
//! let source: Secret = pass.garden.require("credentials")?;     // first call: Next::Observe
//! pass.seed.create_or_edit("copy", Intent::Copy, &|copy| ..)?;  // second and third call: Observe, then Act
//! wait_for(..)                                                  // fourth call: done, or Next::Blocked
//! ```
//!
//! A write is tied to the version of the object that it was planned from. If that has changed, the write is dropped,
//! the object is read again, and the step decides afresh. No action is carried out twice in one pass, so a server that
//! undoes a change cannot keep a step going round.

mod action;
mod next;
mod observed;
mod place;
mod query;

pub use self::{
    action::{Action, Effect, Intent, KeyType, Material, Recipe, Task},
    next::{Next, Progress, all, collect, wait_for},
    observed::Observed,
    place::Place,
    query::{Answer, Query, Selection, Site, Target},
};
