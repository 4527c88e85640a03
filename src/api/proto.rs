//! The code that `build.rs` generates from `proto/`: messages, one trait for each service, and [`dispatch`].

#![allow(clippy::all, clippy::pedantic, reason = "generated")]

include!(concat!(env!("OUT_DIR"), "/espalier.v1.rs"));
include!(concat!(env!("OUT_DIR"), "/services.rs"));

/// The encoded descriptors of every proto file, with their comments and options.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The same without the comments, which take megabytes of memory once they are decoded.
pub const BARE_DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/bare_descriptors.bin"));
