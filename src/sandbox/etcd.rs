//! The command line of an etcd with one member, for the sandbox's own clusters and for its Shoots.

use std::path::{Path, PathBuf};

use super::ports::url;

/// Where etcd listens for clients or for peers.
///
/// It asks for a client certificate, since other users of this machine can reach loopback too.
pub struct Listener {
    pub port: u16,
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// The CA of those who may connect.
    pub ca: PathBuf,
}

impl Listener {
    fn tls_args(&self, prefix: &str) -> [String; 4] {
        [
            format!("--{prefix}cert-file={}", self.certificate.display()),
            format!("--{prefix}key-file={}", self.key.display()),
            format!("--{prefix}trusted-ca-file={}", self.ca.display()),
            format!("--{prefix}client-cert-auth"),
        ]
    }
}

/// The arguments of an etcd that keeps its data in the folder `data`.
pub fn args(data: &Path, clients: &Listener, peers: &Listener) -> Vec<String> {
    let client_url = url(clients.port);
    let peer_url = url(peers.port);
    let mut args = vec![
        format!("--data-dir={}", data.display()),
        format!("--listen-client-urls={client_url}"),
        format!("--advertise-client-urls={client_url}"),
        format!("--listen-peer-urls={peer_url}"),
        format!("--initial-advertise-peer-urls={peer_url}"),
        format!("--initial-cluster=default={peer_url}"),
    ];
    args.extend(clients.tls_args(""));
    args.extend(peers.tls_args("peer-"));
    args
}
