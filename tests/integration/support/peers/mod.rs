//! The real programs that Espalier runs beside. `ESPALIER_PEERS_DIR` names the directory that has them.

pub mod chart;
pub mod ec2;
pub mod gardener;
pub mod kubermatic;
mod manager;
pub mod mcm;
pub mod offline;
pub mod rig;
mod webhooks;

use std::{net::TcpListener, path::PathBuf};

pub use self::manager::Manager;

/// Whether the tests that can run on either cast get the real programs, and not CRDs and stand-ins.
pub fn are_present() -> bool {
    std::env::var_os("ESPALIER_PEERS_DIR").is_some()
}

/// The program of this name. A test that needs one is ignored by default, and fails if it is run without it.
pub fn path(name: &str) -> PathBuf {
    let dir = std::env::var_os("ESPALIER_PEERS_DIR").expect("this test needs ESPALIER_PEERS_DIR");
    let path = std::path::absolute(dir).unwrap().join(name);
    assert!(path.exists(), "this test needs {}", path.display());
    path
}

/// Ports on loopback that nothing listens on.
pub fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap().port())
}
