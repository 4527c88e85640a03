//! Chooses ports on loopback for the sandbox's programs.
//!
//! A Shoot's Service records its API server's port long before anything listens there, and keeps it while the Shoot
//! sleeps and while the sandbox is stopped. So those ports have a range of their own, which no other program gets.
//! Both ranges are below that of outgoing connections, which could take a port before the child binds it.

use std::{
    collections::BTreeSet,
    iter,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use crate::resources::hash::sha256;

/// For the API servers of Shoots. A change would give a Shoot another port after a move.
const SERVICE_PORTS: Range<u16> = 20_000..32_000;
/// For all other programs. Kubernetes' own defaults are below it.
const PROGRAM_PORTS: Range<u16> = 11_000..20_000;
const ATTEMPTS: usize = 1000;
const NONE_FREE: &str = "cannot find free ports on 127.0.0.1";

/// The URL of a server on this port of loopback.
pub fn url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

/// A port for a Shoot's API server that nobody listens on, and that is not `recorded` for another Shoot.
///
/// If it can, the port follows from the Shoot's UID, so that a kubeconfig still works on another seed.
pub fn for_service(shoot_uid: &str, recorded: &BTreeSet<u16>) -> Result<u16> {
    let [port] = choose([Some(preferred_by(shoot_uid))], &SERVICE_PORTS, recorded)?;
    Ok(port)
}

fn preferred_by(shoot_uid: &str) -> u16 {
    let random_seed = u64::from_str_radix(&format!("{:.16}", sha256(shoot_uid)), 16).unwrap_or_default();
    fastrand::Rng::with_seed(random_seed).u16(SERVICE_PORTS)
}

/// Distinct ports for programs that start at once and never stop. Each is the preferred one if that is free.
pub fn free_ports<const N: usize>(preferred: [Option<u16>; N]) -> Result<[u16; N]> {
    choose(preferred, &PROGRAM_PORTS, &BTreeSet::new())
}

fn choose<const N: usize>(preferred: [Option<u16>; N], range: &Range<u16>, taken: &BTreeSet<u16>) -> Result<[u16; N]> {
    let mut chosen = Vec::new();
    for preferred in preferred {
        let random = iter::repeat_with(|| fastrand::u16(range.clone())).take(ATTEMPTS);
        let mut candidates = preferred.into_iter().chain(random);
        let port = candidates.find(|port| !taken.contains(port) && !chosen.contains(port) && is_free(*port));
        chosen.push(port.context(NONE_FREE)?);
    }
    chosen.try_into().ok().context(NONE_FREE)
}

/// Whether a program could listen on this port now.
pub fn is_free(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
}

/// The ports of programs that do not listen all the time.
#[derive(Debug, Default)]
pub struct PortPool(Mutex<BTreeSet<u16>>);

/// An etcd's ports for clients and for peers. Its pool gives them to nobody else until this is dropped.
pub struct Reservation<'a> {
    pub ports: [u16; 2],
    pool: &'a PortPool,
}

impl PortPool {
    /// Reserves two ports that nobody listens on.
    pub fn reserve(&self) -> Result<Reservation<'_>> {
        let mut reserved = self.0.lock();
        let ports = choose([None; 2], &PROGRAM_PORTS, &reserved)?;
        reserved.extend(ports);
        Ok(Reservation { ports, pool: self })
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.pool.0.lock().retain(|port| !self.ports.contains(port));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_program_gets_a_port_that_is_reserved_or_that_a_service_could_have() {
        let pool = PortPool::default();
        // By chance alone, about fifty of these would be the same.
        let reservations: Vec<_> = iter::repeat_with(|| pool.reserve().unwrap()).take(500).collect();
        let ports: BTreeSet<u16> = reservations.iter().flat_map(|it| it.ports).collect();
        assert_eq!(ports.len(), 1000);
        assert!(ports.into_iter().chain(free_ports([None; 4]).unwrap()).all(|port| !SERVICE_PORTS.contains(&port)));
        drop(reservations);
        assert!(pool.0.lock().is_empty());
    }

    #[test]
    fn a_service_prefers_the_same_port_in_every_release_and_yields_to_a_recorded_one() {
        let uid = "7a12d8f8-65a7-457b-ad33-8f5eb7a8e582";
        assert_eq!(preferred_by(uid), 25_737);
        let port = for_service(uid, &BTreeSet::from([preferred_by(uid)])).unwrap();
        assert!(port != preferred_by(uid) && SERVICE_PORTS.contains(&port));
    }
}
