//! Starts etcd, kube-apiserver and kube-controller-manager for the sandbox's own clusters.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};

use super::{
    credentials::{self, CA, CERTIFICATE, KEY, SERVICE_ACCOUNT_KEY, SERVICE_ACCOUNT_PUBLIC_KEY, TOKENS},
    directory::{self, Directory},
    etcd,
    install::wait_for,
    names::{LOCAL, SECOND_SEED},
    ports::{free_ports, url},
    process::Processes,
    programs::Programs,
    stand_ins::seed_programs,
};
use crate::{
    landscape::{Access, Connection, RequestLimits},
    tasks::Tasks,
};

/// The sandbox's two API servers. The garden is the first seed too.
#[derive(Debug)]
pub struct Clusters {
    pub garden: Arc<Connection>,
    pub second: Arc<Connection>,
}

impl Clusters {
    /// Each seed's name and cluster.
    pub fn seeds(&self) -> [(&'static str, &Arc<Connection>); 2] {
        [(LOCAL, &self.garden), (SECOND_SEED, &self.second)]
    }

    /// Returns once the seeds are prepared if the sandbox `has_controllers`, and otherwise once they are not.
    pub async fn settle_preparation(&self, has_controllers: bool) -> Result<()> {
        for (_, seed) in self.seeds() {
            if has_controllers {
                seed_programs::wait_until_prepared(seed).await?;
            } else {
                seed_programs::forget_preparation(seed).await?;
            }
        }
        Ok(())
    }
}

/// Starts an API server for each of `seeds`, and returns once all are ready.
///
/// The first is the garden too. They share one etcd, each under its own prefix.
pub async fn start(
    programs: &Programs,
    seeds: &[&'static str],
    dir: &mut Directory,
    processes: &mut Processes,
    tasks: &Tasks,
) -> Result<Vec<Arc<Connection>>> {
    eprintln!("Starting etcd and kube-apiserver in {}", dir.path("").display());
    let preferred = [dir.state.api_server_port, dir.state.second_api_server_port, None, None];
    let [first_port, second_port, etcd_port, peer_port] = free_ports(preferred)?;
    dir.state.api_server_port = Some(first_port);
    dir.state.second_api_server_port = Some(second_port);
    dir.save_state()?;
    credentials::ensure(dir)?;
    let logs = dir.path(directory::LOGS);
    fs::create_dir_all(&logs)?;

    let mut spawn = |program: &Path, name: &str, args: &[String]| {
        processes.spawn(program, args, logs.join(format!("{name}.log")), tasks)
    };
    let listener =
        |port| etcd::Listener { port, certificate: dir.path(CERTIFICATE), key: dir.path(KEY), ca: dir.path(CA) };
    spawn(&programs.etcd, "etcd", &etcd::args(&dir.path(directory::ETCD), &listener(etcd_port), &listener(peer_port)))?;

    let mut servers = Vec::new();
    for (&seed, port) in seeds.iter().zip([first_port, second_port]) {
        let server = ApiServer { seed, port, kubeconfig: credentials::write_kubeconfigs(dir, seed, &url(port))? };
        spawn(&programs.api_server, &format!("kube-apiserver{}", server.suffix()), &server.args(dir, etcd_port))?;
        servers.push(server);
    }

    let mut clusters = Vec::new();
    for server in servers {
        let cluster = server.connect(tasks).await?;
        wait_for(&|| Box::pin(async { cluster.check_ready().await.map(|()| true) }))
            .await
            .with_context(|| format!("kube-apiserver did not become ready; see {}", logs.display()))?;
        clusters.push(cluster);
        if let Some(program) = &programs.controller_manager {
            spawn(program, &format!("kube-controller-manager{}", server.suffix()), &server.controller_manager_args())?;
        }
    }
    if programs.controller_manager.is_none() {
        eprintln!("KUBEBUILDER_ASSETS has no kube-controller-manager: deleted namespaces and orphans will stay");
    }
    Ok(clusters)
}

/// The API server of one seed.
struct ApiServer {
    seed: &'static str,
    port: u16,
    kubeconfig: PathBuf,
}

impl ApiServer {
    /// What sets its logs and its keys in etcd apart from the garden's.
    fn suffix(&self) -> String {
        if self.seed == LOCAL { String::new() } else { format!("-{}", self.seed) }
    }

    async fn connect(&self, tasks: &Tasks) -> Result<Arc<Connection>> {
        let name = if self.seed == LOCAL { "the sandbox".into() } else { format!("seed {}", self.seed) };
        Ok(Connection::open(name, Access::File(&self.kubeconfig), RequestLimits::default(), tasks.clone()).await?)
    }

    fn args(&self, dir: &Directory, etcd_port: u16) -> Vec<String> {
        let file = |flag: &str, name: &str| format!("--{flag}={}", dir.path(name).display());
        vec![
            format!("--secure-port={}", self.port),
            format!("--etcd-servers={}", url(etcd_port)),
            format!("--etcd-prefix=/registry{}", self.suffix()),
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
            // Nobody competes for this server, and sorting its requests into queues takes a tenth of its time.
            "--enable-priority-and-fairness=false".into(),
        ]
    }

    fn controller_manager_args(&self) -> Vec<String> {
        vec![
            format!("--kubeconfig={}", self.kubeconfig.display()),
            // The other controllers would make Pods, which nothing here can run.
            "--controllers=namespace,garbagecollector,clusterrole-aggregation".into(),
            "--leader-elect=false".into(),
            "--secure-port=0".into(),
        ]
    }
}
