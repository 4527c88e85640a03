//! The API servers on loopback, with an audit log of what the measured programs ask of them.

use std::{
    cell::RefCell,
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use kube::config::Kubeconfig;

use crate::{
    audit::{self, Requests},
    relay::Relay,
    support::{CORE, Cluster, Fleet, Kube, Process, own_crds, peers::gardener},
    usage::Usage,
};

const QUIET_FOR: Duration = Duration::from_secs(10);
/// Timers and heartbeats take less than this in that time.
const IDLE_CPU: Duration = Duration::from_millis(300);

pub struct Rig {
    pub dir: PathBuf,
    pub kube: Kube,
    /// For its token, which is the administrator's.
    pub fleet: Fleet,
    pub relay: Relay,
    /// The address of kube-apiserver.
    server: SocketAddr,
    servers: Vec<Process>,
    audit_log: RefCell<audit::Log>,
}

impl Rig {
    pub async fn start(dir: PathBuf, gardener_apiserver: Option<&Path>) -> Self {
        let mut servers = vec![start_with_audit_log(&dir).await];

        let cluster = Cluster::at(dir.join("sandbox/kubeconfig"));
        let kube = cluster.kube().await;
        match gardener_apiserver {
            Some(path) => {
                servers.extend(gardener::start_api_server(path, &dir, &kube).await);
            }
            None if kube.serves(CORE, "shoots").await => {}
            None => kube.install(own_crds()).await,
        }
        let fleet = Fleet::named(&cluster, format!("run-{}", jiff::Timestamp::now().as_second())).await;
        let config = Kubeconfig::read_from(cluster.kubeconfig()).unwrap();
        let url = config.clusters[0].cluster.as_ref().unwrap().server.as_ref().unwrap();
        let server = url.trim_start_matches("https://").parse().unwrap();
        let audit_log = audit::Log::open(&dir.join("audit.log")).into();
        let rig = Self { dir, kube, fleet, relay: Relay::start(server).await, server, servers, audit_log };
        rig.address_as("127.0.0.1");
        rig
    }

    /// For a measured program.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("measured.kubeconfig")
    }

    /// Writes [`Self::kubeconfig`].
    pub fn address_as(&self, host: &str) {
        let text = fs::read_to_string(self.dir.join("sandbox/kubeconfig")).unwrap();
        let text = text.replace(&self.server.to_string(), &format!("{host}:{}", self.relay.address.port()));
        let text = text.replace(&self.fleet.token, &format!("{}-{}", audit::USER, self.fleet.token));
        fs::write(self.kubeconfig(), text).unwrap();
    }

    pub fn requests(&self) -> Requests {
        self.audit_log.borrow_mut().count()
    }

    /// The CPU time of the API servers, their etcds and kube-controller-manager together.
    pub fn servers_cpu(&self) -> Duration {
        self.servers.iter().flat_map(|server| Usage(server.id()).with_descendants()).map(Usage::cpu).sum()
    }

    /// Returns once a program has sent no request and done no work for a while, with its CPU time before that while.
    pub async fn quiet(&self, usage: Usage) -> Duration {
        let (mut since, mut before) = (Instant::now(), (self.requests().work, usage.cpu()));
        while since.elapsed() < QUIET_FOR {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let now = (self.requests().work, usage.cpu());
            if now.0 != before.0 || now.1.saturating_sub(before.1) > IDLE_CPU {
                (since, before) = (Instant::now(), now);
            }
        }
        before.1
    }
}

/// Starts a cluster that knows the user `measured`, and logs that user's requests.
async fn start_with_audit_log(dir: &Path) -> Process {
    const ADD_USER: &str = r#"{ cat sandbox/pki/tokens.csv
  echo "measured-$(cat sandbox/token),measured,measured,system:masters"; } > tokens.csv"#;
    const FLAGS: &str = "--token-auth-file=tokens.csv --audit-policy-file=audit.json --audit-log-path=audit.log \
        --audit-log-maxsize=10000";
    fs::create_dir_all(dir).unwrap();
    fs::write(dir.join("audit.json"), audit::policy().to_string()).unwrap();
    fs::write(dir.join("audit.log"), "").unwrap();
    gardener::start_cluster(dir, ADD_USER, FLAGS).await
}
