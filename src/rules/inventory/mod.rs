//! What each worker pool runs, and for how long it still may.

mod csv;
mod pools;
mod standing;

pub use self::{
    csv::{CsvFile, PoolRecord},
    pools::{PoolFilter, PoolOf, PoolStanding},
    standing::{Standing, forced_upgrade},
};
