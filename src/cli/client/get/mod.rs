//! `espalier get`.
//!
//! [`args`] has the flags, [`lists`] makes each kind's requests from them, [`columns`] says how its rows are shown,
//! and [`printer`] shows them.

mod args;
mod columns;
mod lists;
mod printer;

pub use self::{args::Args, lists::run};
