//! Chooses ports on loopback for the sandbox's programs.

use std::{
    iter,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
};

use anyhow::{Context, Result};

/// Below the range of outgoing connections, which could take a port before the child binds it.
pub const PORTS: Range<u16> = 20_000..32_000;
const ATTEMPTS: usize = 1000;

/// The URL of a server on this port of loopback.
pub fn url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

/// Finds distinct ports that nobody listens on. Each is the preferred one if that is free.
pub fn free_ports<const N: usize>(preferred: [Option<u16>; N]) -> Result<[u16; N]> {
    // Each stays bound until all are chosen, so that none is chosen twice.
    let bound = preferred.map(bind);
    let ports: Vec<u16> = bound.iter().flatten().map(|(port, _)| *port).collect();
    ports.try_into().ok().context("cannot find free ports on 127.0.0.1")
}

fn bind(preferred: Option<u16>) -> Option<(u16, TcpListener)> {
    let random = iter::repeat_with(|| fastrand::u16(PORTS)).take(ATTEMPTS);
    let mut candidates = preferred.into_iter().chain(random);
    candidates.find_map(|port| Some((port, TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?)))
}
