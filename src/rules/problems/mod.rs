//! Groups the clusters that need attention by what is wrong with them.

mod grouping;
mod pattern;
#[cfg(test)]
mod tests;
mod traits;

pub use self::{
    grouping::{Case, Problem, group},
    traits::TraitCounts,
};
