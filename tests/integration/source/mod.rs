//! Rules about the shape of the library's source code.

mod layers;
mod modules;

pub use modules::{Module, Source, name_of};
