//! Starts etcd, kube-apiserver and kube-controller-manager for the sandbox's own clusters.

use std::{fs, path::PathBuf, sync::Arc};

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

/// Starts the etcd that the sandbox's clusters share, and gives the garden's API server and the second seed's.
///
/// Neither of those runs yet. Each has a prefix of its own in etcd.
pub fn start_etcd(
    programs: &Programs,
    dir: &mut Directory,
    processes: &mut Processes,
    tasks: &Tasks,
) -> Result<[ApiServer; 2]> {
    eprintln!("Starting etcd and kube-apiserver in {}", dir.path("").display());
    let preferred = [dir.state.api_server_port, dir.state.second_api_server_port, None, None];
    let [first_port, second_port, etcd_port, peer_port] = free_ports(preferred)?;
    dir.state.api_server_port = Some(first_port);
    dir.state.second_api_server_port = Some(second_port);
    dir.save_state()?;
    credentials::ensure(dir)?;
    let logs = dir.path(directory::LOGS);
    fs::create_dir_all(&logs)?;

    let listener =
        |port| etcd::Listener { port, certificate: dir.path(CERTIFICATE), key: dir.path(KEY), ca: dir.path(CA) };
    let args = etcd::args(&dir.path(directory::ETCD), &listener(etcd_port), &listener(peer_port));
    processes.spawn(&programs.etcd, &args, logs.join("etcd.log"), tasks)?;
    if programs.controller_manager.is_none() {
        eprintln!("KUBEBUILDER_ASSETS has no kube-controller-manager: deleted namespaces and orphans will stay");
    }
    let server = |seed, port| -> Result<ApiServer> {
        let kubeconfig = credentials::write_kubeconfigs(dir, seed, &url(port))?;
        Ok(ApiServer { seed, port, etcd_port, kubeconfig, dir: dir.path(""), programs: programs.clone() })
    };
    Ok([server(LOCAL, first_port)?, server(SECOND_SEED, second_port)?])
}

/// The API server of one seed, with its controller manager.
#[derive(Clone, Debug)]
pub struct ApiServer {
    seed: &'static str,
    port: u16,
    etcd_port: u16,
    kubeconfig: PathBuf,
    /// The sandbox's.
    dir: PathBuf,
    programs: Programs,
}

impl ApiServer {
    /// Starts it, and returns once it is ready.
    pub async fn start(&self, processes: &mut Processes, tasks: &Tasks) -> Result<Arc<Connection>> {
        let logs = self.dir.join(directory::LOGS);
        let log = |program: &str| logs.join(format!("{program}{}.log", self.suffix()));
        processes.spawn(&self.programs.api_server, &self.args(), log("kube-apiserver"), tasks)?;
        let cluster = self.connect(tasks).await?;
        wait_for(&|| Box::pin(async { cluster.check_ready().await.map(|()| true) }))
            .await
            .with_context(|| format!("kube-apiserver did not become ready; see {}", logs.display()))?;
        if let Some(program) = &self.programs.controller_manager {
            processes.spawn(program, &self.controller_manager_args(), log("kube-controller-manager"), tasks)?;
        }
        Ok(cluster)
    }

    /// What sets its logs and its keys in etcd apart from the garden's.
    fn suffix(&self) -> String {
        if self.seed == LOCAL { String::new() } else { format!("-{}", self.seed) }
    }

    /// A connection of its own, whose watches end with `tasks`.
    pub async fn connect(&self, tasks: &Tasks) -> Result<Arc<Connection>> {
        let name = if self.seed == LOCAL { "the sandbox".into() } else { format!("seed {}", self.seed) };
        Ok(Connection::open(name, Access::File(&self.kubeconfig), RequestLimits::default(), tasks.clone()).await?)
    }

    fn args(&self) -> Vec<String> {
        let file = |flag: &str, name: &str| format!("--{flag}={}", self.dir.join(name).display());
        vec![
            format!("--secure-port={}", self.port),
            format!("--etcd-servers={}", url(self.etcd_port)),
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
