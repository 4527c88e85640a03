//! Starts etcd, kube-apiserver and kube-controller-manager.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result};

use super::{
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
const PORTS: Range<u16> = 20_000..32_000;

pub async fn start(
    programs: &Programs,
    dir: &mut Directory,
    processes: &mut Processes,
    tasks: &Tasks,
) -> Result<Arc<Connection>> {
    eprintln!("Starting etcd and kube-apiserver in {}", dir.path("").display());
    let [api_port, etcd_port, peer_port] = free_ports(dir.state.api_server_port)?;
    dir.state.api_server_port = Some(api_port);
    dir.save_state()?;
    credentials::ensure(dir)?;
    credentials::write_kubeconfigs(dir, &url(api_port))?;
    fs::create_dir_all(dir.path(directory::LOGS))?;

    let mut spawn = |program: &Path, name: &str, args: &[String]| {
        processes.spawn(program, args, dir.path(directory::LOGS).join(format!("{name}.log")), tasks)
    };
    spawn(&programs.etcd, "etcd", &etcd_args(dir, etcd_port, peer_port))?;
    spawn(&programs.api_server, "kube-apiserver", &api_server_args(dir, api_port, etcd_port))?;
    let garden =
        Connection::open("the sandbox".into(), Access::File(&dir.kubeconfig()), Pace::default(), tasks.clone()).await?;
    wait_for(|| async { garden.check_ready().await.map(|()| true) })
        .await
        .with_context(|| format!("kube-apiserver did not become ready; see {}", dir.path(directory::LOGS).display()))?;

    if let Some(program) = &programs.controller_manager {
        let args = [
            format!("--kubeconfig={}", dir.kubeconfig().display()),
            // The other controllers would make Pods, which nothing here can run.
            "--controllers=namespace,garbagecollector,clusterrole-aggregation".into(),
            "--leader-elect=false".into(),
            "--secure-port=0".into(),
        ];
        spawn(program, "kube-controller-manager", &args)?;
    } else {
        eprintln!("KUBEBUILDER_ASSETS has no kube-controller-manager: deleted namespaces and orphans will stay");
    }
    Ok(garden)
}

/// etcd asks for a client certificate, since other users of this machine can reach loopback too.
fn etcd_args(dir: &Directory, port: u16, peer_port: u16) -> Vec<String> {
    let file = |flag: &str, name: &str| format!("--{flag}={}", dir.path(name).display());
    let (client_url, peer_url) = (url(port), url(peer_port));
    let mut args = vec![
        file("data-dir", directory::ETCD),
        format!("--listen-client-urls={client_url}"),
        format!("--advertise-client-urls={client_url}"),
        format!("--listen-peer-urls={peer_url}"),
        format!("--initial-advertise-peer-urls={peer_url}"),
        format!("--initial-cluster=default={peer_url}"),
    ];
    for side in ["", "peer-"] {
        let files = [("cert-file", CERTIFICATE), ("key-file", KEY), ("trusted-ca-file", CA)];
        args.extend(files.map(|(flag, name)| file(&format!("{side}{flag}"), name)));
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

fn url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

fn free_ports<const N: usize>(preferred: Option<u16>) -> Result<[u16; N]> {
    let candidates = preferred.into_iter().chain(std::iter::repeat_with(|| fastrand::u16(PORTS)).take(1000));
    // Each stays bound until all are chosen, so that none is chosen twice.
    let bound: Vec<_> = candidates
        .filter_map(|port| Some((port, TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?)))
        .take(N)
        .collect();
    let ports: Vec<u16> = bound.iter().map(|(port, _)| *port).collect();
    ports.try_into().ok().context("cannot find free ports on 127.0.0.1")
}
