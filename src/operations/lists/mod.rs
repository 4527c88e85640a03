//! What all lists share: what a caller may see, pages, and saying how current the rows are.

mod loading;
mod pages;
mod query;
mod sources;

pub use self::{
    loading::wait_for_caches,
    pages::{List, Page, PageRequest, Position},
    query::{Query, Share, Visibility},
    sources::{Source, require_a_seed},
};
