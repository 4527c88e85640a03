//! The REST and gRPC API, on one port.
//!
//! `proto/` defines each operation once, and [`catalog`] reads its route and permission from the descriptors.
//! A request passes through these modules in turn:
//!
//! 1. [`transport`] accepts its connection, and [`routes`] finds its operation.
//! 2. [`rest`] or [`grpc`] gives it to the [`gateway`], and says how it is encoded.
//! 3. The gateway asks [`access`] who the caller is, and the [`limiter`] whether there is room. Then it reads the names
//!    in the [`request`], and asks [`access`] whether the caller may do this. Only then is the rest decoded.
//! 4. [`rpc`] hands it to its handler in [`services`], which translates it for `operations`.

mod access;
pub mod catalog;
mod convert;
mod errors;
mod gateway;
mod grpc;
pub mod json;
mod limiter;
mod narrowing;
pub mod openapi;
mod page;
mod probes;
pub mod proto;
mod reply;
mod request;
mod rest;
mod routes;
pub mod rpc;
mod services;
pub mod tls;
pub mod transport;
mod watch;

pub use self::{
    probes::wait_until_ready,
    routes::{cors, router},
};
