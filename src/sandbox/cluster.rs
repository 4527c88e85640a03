//! Starts etcd, kube-apiserver and kube-controller-manager.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};

use super::{
    LOCAL,
    credentials::{self, CA, CERTIFICATE, KEY, SERVICE_ACCOUNT_KEY, SERVICE_ACCOUNT_PUBLIC_KEY, TOKENS},
    directory::{self, Directory},
    install::wait_for,
    process::Processes,
    programs::Programs,
};
use crate::{
    landscape::{Access, Connection, Pace},
    tasks::Tasks,
};

/// Below the range of outgoing connections, which could take a port before the child binds it.
pub const PORTS: Range<u16> = 20_000..32_000;

/// Returns an API server for each of `seeds`. The first is the garden too. They share etcd, each under its own prefix.
pub async fn start(
    programs: &Programs,
    seeds: &[&str],
    dir: &mut Directory,
    processes: &mut Processes,
    tasks: &Tasks,
) -> Result<Vec<Arc<Connection>>> {
    eprintln!("Starting etcd and kube-apiserver in {}", dir.path("").display());
    let preferred = [dir.state.api_server_port, dir.state.second_api_server_port, None, None];
    let [first_port, second_port, etcd_port, peer_port] = free_ports(preferred)?;
    (dir.state.api_server_port, dir.state.second_api_server_port) = (Some(first_port), Some(second_port));
    dir.save_state()?;
    credentials::ensure(dir)?;
    fs::create_dir_all(dir.path(directory::LOGS))?;

    let mut spawn = |program: &Path, name: &str, args: &[String]| {
        processes.spawn(program, args, dir.path(directory::LOGS).join(format!("{name}.log")), tasks)
    };
    let files = [CERTIFICATE, KEY, CA].map(|name| dir.path(name));
    spawn(&programs.etcd, "etcd", &etcd_args(&dir.path(directory::ETCD), [(etcd_port, &files), (peer_port, &files)]))?;
    let mut started = Vec::new();
    for (seed, port) in seeds.iter().zip([first_port, second_port]) {
        let (name, suffix) = match *seed {
            LOCAL => ("the sandbox".into(), String::new()),
            _ => (format!("seed {seed}"), format!("-{seed}")),
        };
        let args = [api_server_args(dir, port, etcd_port), vec![format!("--etcd-prefix=/registry{suffix}")]].concat();
        spawn(&programs.api_server, &format!("kube-apiserver{suffix}"), &args)?;
        started.push((name, suffix, credentials::write_kubeconfigs(dir, seed, &url(port))?));
    }

    let mut clusters = Vec::new();
    for (name, suffix, kubeconfig) in started {
        let cluster = Connection::open(name, Access::File(&kubeconfig), Pace::default(), tasks.clone()).await?;
        (wait_for(|| async { cluster.check_ready().await.map(|()| true) }).await).with_context(|| {
            format!("kube-apiserver did not become ready; see {}", dir.path(directory::LOGS).display())
        })?;
        clusters.push(cluster);
        if let Some(program) = &programs.controller_manager {
            let args = [
                format!("--kubeconfig={}", kubeconfig.display()),
                // The other controllers would make Pods, which nothing here can run.
                "--controllers=namespace,garbagecollector,clusterrole-aggregation".into(),
                "--leader-elect=false".into(),
                "--secure-port=0".into(),
            ];
            spawn(program, &format!("kube-controller-manager{suffix}"), &args)?;
        }
    }
    if programs.controller_manager.is_none() {
        eprintln!("KUBEBUILDER_ASSETS has no kube-controller-manager: deleted namespaces and orphans will stay");
    }
    Ok(clusters)
}

/// `sides` are for clients and for peers: a port, and a certificate, its key and a CA. etcd asks for a client
/// certificate, since other users of this machine can reach loopback too.
pub fn etcd_args(data: &Path, sides: [(u16, &[PathBuf; 3]); 2]) -> Vec<String> {
    let [client_url, peer_url] = sides.map(|(port, _)| url(port));
    let mut args = vec![
        format!("--data-dir={}", data.display()),
        format!("--listen-client-urls={client_url}"),
        format!("--advertise-client-urls={client_url}"),
        format!("--listen-peer-urls={peer_url}"),
        format!("--initial-advertise-peer-urls={peer_url}"),
        format!("--initial-cluster=default={peer_url}"),
    ];
    for (side, (_, files)) in ["", "peer-"].into_iter().zip(sides) {
        let flags = ["cert-file", "key-file", "trusted-ca-file"].into_iter().zip(files);
        args.extend(flags.map(|(flag, file)| format!("--{side}{flag}={}", file.display())));
        args.push(format!("--{side}client-cert-auth"));
    }
    args
}

fn api_server_args(dir: &Directory, port: u16, etcd_port: u16) -> Vec<String> {
    let file = |flag: &str, name: &str| format!("--{flag}={}", dir.path(name).display());
    vec![
        format!("--secure-port={port}"),
        format!("--etcd-servers={}", url(etcd_port)),
        file("etcd-cafile", CA),
        file("etcd-certfile", CERTIFICATE),
        file("etcd-keyfile", KEY),
        file("tls-cert-file", CERTIFICATE),
        file("tls-private-key-file", KEY),
        file("token-auth-file", TOKENS),
        file("service-account-key-file", SERVICE_ACCOUNT_PUBLIC_KEY),
        file("service-account-signing-key-file", SERVICE_ACCOUNT_KEY),
        "--service-account-issuer=https://kubernetes.default.svc".into(),
        "--service-cluster-ip-range=10.96.0.0/16".into(),
        "--authorization-mode=RBAC".into(),
        "--bind-address=127.0.0.1".into(),
        "--advertise-address=127.0.0.1".into(),
        // The Endpoints of Service `kubernetes` may not hold a loopback address.
        "--endpoint-reconciler-type=none".into(),
    ]
}

pub fn url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

/// Each is the preferred one if that is free.
pub fn free_ports<const N: usize>(preferred: [Option<u16>; N]) -> Result<[u16; N]> {
    let bind = |preferred: Option<u16>| {
        let mut candidates = preferred.into_iter().chain(std::iter::repeat_with(|| fastrand::u16(PORTS)).take(1000));
        candidates.find_map(|port| Some((port, TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?)))
    };
    // Each stays bound until all are chosen, so that none is chosen twice.
    let bound = preferred.map(bind);
    let ports: Vec<u16> = bound.iter().flatten().map(|(port, _)| *port).collect();
    ports.try_into().ok().context("cannot find free ports on 127.0.0.1")
}
